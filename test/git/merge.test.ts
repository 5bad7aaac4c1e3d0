import fc from "fast-check";
import { expect, test } from "vitest";
import { mergeFile, reversed } from "../../src/git/merge.ts";
import { stories } from "./stories.ts";
import { workspace } from "./workspace.ts";

const file = (bytes: string) => ({ mode: "100644", bytes });
const editOf = (base: string, result: string) => ({ path: "a", base: file(base), result: file(result) });

/** "|" ends a line. */
function merge(...versions: string[]) {
  const [base, result, onto, guide] = versions.map((text) => text.replaceAll("|", "\n"));
  const merged = mergeFile(editOf(base, result), file(onto), guide ? file(guide) : undefined);
  return merged.conflict ? "conflict" : merged.file?.bytes.replaceAll("\n", "|");
}

const [f, g, h] = ["f", "g", "h"].map((name) => `${name}() {|  ${name}++;|  return;|}|`);
const [docF, docG] = ["f", "g"].map((name) => `/**| * ${name}| */|${name}();|`);

test.each([
  ["adjacent rewrites", "a|b|", "A|b|", "a|B|", "A|B|"],
  ["a rewrite between two others", "a|b|c|", "A|b|C|", "a|B|c|", "A|B|C|"],
  ["two appends", "a|", "a|b|", "a|c|", "a|c|b|"],
  ["an append without the one before", "a|", "a|b|", "", "b|"],
  ["an append that is there", "a|", "a|b|", "z|a|b|c|", "z|a|b|c|"],
  ["a paragraph out, whose blank line looks like another's", "t||a||b|", "t||a|", "t||b|", "t|"],
  ["a paragraph out, with a line added below", "t||a||z|", "t||z|", "t||a|u||z|", "t|u||z|"],
  ["a comment's opener stays with it", docG, docF + docG, `x|${docG}`, `x|${docF}${docG}`],
  ["line ends and BOM stay", "a|", "a|b|", "\xef\xbb\xbfa\r|", "\xef\xbb\xbfa\r|b\r|"],
  ["two rewrites of one line", "a|b|", "a|B|", "a|c|", "conflict"],
  ["a removal against a rewrite", "a|b|c|", "a|c|", "a|X|c|", "conflict"],
  ["a rewrite against a removal", "a|b|c|", "a|X|c|", "a|c|", "conflict"],
  ["a removal against a move", "a|b|c|d|", "b|c|d|", "b|c|d|a|", "conflict"],
  [
    "a removal of a block that has grown",
    f + g,
    f,
    f + g.replace("  return", "  mine;|  return"),
    "conflict",
  ],
  ["a block that is partly there", "", "a|b|c|", "a|c|", "conflict"],
  ["a line for a function that is missing", f + g, f + g.replace("}", "  more;|}"), f, "conflict"],
  ["binary files", "\0|a|", "\0|a|b|", "z|\0|a|", "conflict"],
])("%s", (_name, base, result, onto, expected) => {
  expect(merge(base, result, onto)).toBe(expected);
});

test("a line that two functions share does not lead a third into one of them", () => {
  expect(merge(`${f}a|`, `${f}a|b|`, f + h, `b|${h}${g}`)).toBe(`${f}b|${h}`);
  expect(merge("", "b|", f, `b|${g}`)).toBeOneOf([`${f}b|`, `b|${f}`]);
});

test("a search that would take quadratic time ends as a conflict", () => {
  const text = (line: (i: number) => string) =>
    Array.from({ length: 20_000 }, (_, i) => `${line(i)}|`).join("");
  const [base, result] = [text((i) => `a${i}`), text((i) => (i % 40 ? `a${i}` : `b${i}`))];
  expect(
    merge(
      base,
      result,
      text((i) => (i % 40 ? `c${i}` : `a${i}`)),
    ),
  ).toBe("conflict");
  expect(merge(base, result, `top|${base}`)).toBe(`top|${result}`);
});

test("any edit merges below a new first line, and merging it again changes nothing", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "b\n", "}\n", "\n", "\r\n", "\xff") });
  const property = fc.property(text, text, (base, result) => {
    const [top, edit] = ["top\nline\n", editOf(`line\n${base}\n`, `line\n${result}\n`)];
    const merged = mergeFile(edit, file(`${top}${base}\n`));
    expect(merged.conflict).toBe(false);
    expect(merged.file?.bytes.split(/\r?\n/)).toEqual(`${top}${result}\n`.split(/\r?\n/));
    expect(mergeFile(edit, merged.file)).toEqual(merged);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

/** Decides each edit of a story in turn, and yields each merge beside the blocks that it should hold. */
function* decide({ text, parts, fates, order }) {
  const [accepted, rejected] = [new Set(), new Set()];
  const [inHead, inWorking] = [(i: number) => accepted.has(i), (i: number) => !rejected.has(i)];
  for (const i of order) {
    const edit = editOf(
      text((j: number) => j < i),
      text((j: number) => j <= i),
    );
    const [head, working] = [file(text(inHead)), file(text(inWorking))];
    const accepts = fates[i] === "accept";
    (accepts ? accepted : rejected).add(i);
    const merged = accepts ? mergeFile(edit, head, working) : mergeFile(reversed(edit), working);
    yield { merged, blocks: parts(accepts ? inHead : inWorking) };
  }
}

test("appends are accepted and rejected in any order, with no conflict", () => {
  const property = fc.property(stories(["append"]), (story) => {
    for (const { merged, blocks } of decide(story)) {
      expect(merged).toEqual({ conflict: false, file: file(blocks.join("")) });
    }
  });
  fc.assert(property, { seed: 2, numRuns: 500 });
});

test("whatever the edits, a clean merge holds just the right blocks, each in one piece", () => {
  const solid = (text: string) => text.replace(/^\n/gm, "");
  let [merges, conflicts] = [0, 0];
  const property = fc.property(
    stories(["append", "insert", "rewrite", "delete"], { mixShapes: true }),
    (story) => {
      for (const { merged, blocks } of decide(story)) {
        merges++;
        if (merged.conflict) conflicts++;
        else {
          const text = solid(merged.file?.bytes ?? "");
          for (const block of blocks) expect(text).toContain(solid(block));
          expect(text).toHaveLength(solid(blocks.join("")).length);
        }
      }
    },
  );
  fc.assert(property, { seed: 3, numRuns: 1000 });
  expect(conflicts / merges).toBeLessThan(0.05);
});

test("on real git, changes decided in any order beside the user's edits leave just what was chosen", async () => {
  const property = fc.asyncProperty(stories(["append", "rewrite"]), async ({ text, fates, order }) => {
    const w = await workspace({ "memory.md": text(() => false) });
    const edits = [];
    for (const [i, fate] of fates.entries()) {
      const files = { "memory.md": text((j) => j <= i) };
      if (fate === "the user's") w.write(files);
      else edits[i] = await w.propose(files);
    }
    for (const i of order) await (fates[i] === "accept" ? w.accept(edits[i]) : w.reject(edits[i]));
    expect(w.read("memory.md")).toBe(text((i) => fates[i] !== "reject"));
    expect(w.committed("memory.md")).toBe(text((i) => fates[i] === "accept").trimEnd());
    expect(w.status()).toEqual(fates.includes("the user's") ? [" M memory.md"] : []);
    expect(await w.states(...order.map((i) => edits[i]))).toEqual(order.map((i) => `${fates[i]}ed`));
  });
  await fc.assert(property, { seed: 4, numRuns: 5 });
});
