import fc from "fast-check";
import { expect, test } from "vitest";
import { expandWords, parseDockerfile } from "../../src/sandbox/dockerfile.ts";
import { Frame } from "../../src/sandbox/frame.ts";
import { CappedOutput } from "../../src/sandbox/output.ts";
import { quote } from "../../src/sandbox/quote.ts";

test("a frame is the same wherever its stream is split", () => {
  const mark = "abcx";
  const text = fc.string({ unit: fc.constantFrom("abc", "ab", "1", "\n", "\0", "测") });
  fc.assert(
    fc.property(
      text,
      text,
      text,
      fc.nat(255),
      fc.integer({ min: 1, max: 20 }),
      (before, output, after, status, size) => {
        const bytes = Buffer.from(
          `${before}${mark}000${output}${mark}${String(status).padStart(3, "0")}${after}`,
        );
        const frame = new Frame(mark);
        for (let at = 0; at < bytes.length; at += size) frame.write(bytes.subarray(at, at + size));
        expect([frame.before.text, frame.output.text, frame.status]).toEqual([before, output, status]);
      },
    ),
    { seed: 1, numRuns: 500 },
  );
});

test("capped output is whole up to 1 MiB, and then its two ends", () => {
  const half = 2 ** 19;
  const source = Array.from({ length: 700_000 }, (_, index) => index).join("");
  const length = fc.oneof(fc.constantFrom(0, half, 2 * half, 2 * half + 1), fc.nat(source.length));
  fc.assert(
    fc.property(length, fc.integer({ min: 5000, max: 3e6 }), (length, size) => {
      const text = source.slice(0, length);
      const output = new CappedOutput();
      for (let at = 0; at < length; at += size) output.write(Buffer.from(text.slice(at, at + size)));
      const cut = length - 2 * half;
      const expected =
        cut > 0 ? `${text.slice(0, half)}\n[... ${cut} bytes cut ...]\n${text.slice(-half)}` : text;
      return output.text === expected && output.truncated === cut > 0;
    }),
    { seed: 1, numRuns: 40 },
  );
});

test("quoted Dockerfile words come back as they were", () => {
  const word = fc.string({ unit: fc.constantFrom(..."'\"\\$A{} =测") });
  fc.assert(
    fc.property(fc.array(word), (words) => {
      expect(expandWords(words.map(quote).join(" "), { A: "filled" })).toEqual(words);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("Dockerfile words take variables, and what is not understood is refused", () => {
  expect(expandWords(`$A "\${A} \\$A" a\\ b $toString`, { A: "1" })).toEqual(["1", "1 $A", "a b", ""]);
  expect(() => expandWords(`\${A:-b}`, {})).toThrow("plain variables");
  expect(() => expandWords('"open', {})).toThrow("not closed");
});

test("a Dockerfile's instructions keep their line numbers", () => {
  expect(parseDockerfile("# note\r\n\r\n  run a \\ \r\n\r\n# inner\r\n b\r\nENV A=1")).toEqual([
    { keyword: "RUN", text: "a  b", line: 3 },
    { keyword: "ENV", text: "A=1", line: 7 },
  ]);
});
