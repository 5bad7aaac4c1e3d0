import fc from "fast-check";
import { getLlama } from "node-llama-cpp";
import { expect, test } from "vitest";
import * as z from "zod";
import { jsonRules, spaced, valueGrammar } from "../../src/demo/grammar.ts";

const llama = await getLlama({ build: "never" });

/** llama.cpp's own judgement of whether a value follows the schema's grammar. */
async function acceptor(schema: z.ZodType) {
  const rules = `root ::= ${valueGrammar(z.toJSONSchema(schema))} "$"${jsonRules}`;
  const grammar = await llama.createGrammar({ grammar: rules });
  return (value: unknown) => grammar._testText(`${spaced(JSON.stringify(value))}$`);
}

const text = fc.string({ unit: fc.constantFrom(...'a ,:"\\\n测'), maxLength: 5 });
const small = fc.integer({ min: -2, max: 4 });
const record = (shape) => fc.record(shape, { requiredKeys: [] });

test.each([
  ["string lengths", z.string().min(1).max(3), fc.oneof(text, small)],
  [
    "patterns",
    z.string().regex(/^docs\/(?:a\.md|[\w-]+\/\d{1,2}(\.[^/]*)?|)$/),
    fc
      .array(fc.constantFrom("a.md", "axmd", "b-/1", "b-/1", "2", ".", "/"), { maxLength: 3 })
      .map((parts) => `docs/${parts.join("")}`),
  ],
  ["a long string", z.string().max(100_000), fc.oneof(text, small)],
  ["enums", z.literal(["a", 'a"', "测", 2]), fc.oneof(fc.constantFrom("a", 'a"', "测"), text, small)],
  ["unions", z.union([z.boolean(), z.int().positive()]).nullable(), fc.oneof(fc.boolean(), fc.option(small))],
  ["array lengths", z.array(z.int().min(0)).min(2).max(3), fc.array(small, { maxLength: 4 })],
  ["a short array", z.array(z.int()).max(1), fc.array(small, { maxLength: 2 })],
  ["records", z.record(z.string(), z.unknown()), fc.oneof(fc.dictionary(text, fc.array(text)), small)],
  [
    "optional properties",
    z.object({ a: z.int().min(0).optional(), 'b"': z.int().optional() }),
    record({ a: small, 'b"': small }),
  ],
  [
    "arrays of objects",
    z.array(z.object({ a: z.int().optional(), b: z.string().min(1), c: z.int().max(3).optional() })),
    fc.array(record({ a: small, b: text, c: small }), { maxLength: 2 }),
  ],
])("the grammar agrees with zod on %s", async (_, schema, values) => {
  const accepts = await acceptor(schema);
  const outcomes = new Set();
  fc.assert(
    fc.property(values, (value) => {
      outcomes.add(accepts(value));
      expect(accepts(value)).toBe(schema.safeParse(value).success);
    }),
    { seed: 1 },
  );
  expect(outcomes.size).toBe(2);
});

test("integers stay between any minimum and maximum", async () => {
  const number = fc.integer({ min: -1200, max: 1200 });
  await fc.assert(
    fc.asyncProperty(number, number, fc.array(number), async (a, b, others) => {
      const [low, high] = [Math.min(a, b), Math.max(a, b)];
      const accepts = await acceptor(z.int().min(low).max(high));
      for (const value of [low - 1, low, high, high + 1, 0, 100, 0.5, ...others]) {
        expect(accepts(value)).toBe(Number.isInteger(value) && value >= low && value <= high);
      }
    }),
    { seed: 1 },
  );
});

test("spacing keeps a value, and changes nothing the second time", () => {
  fc.assert(
    fc.property(fc.json(), (json) => {
      expect(JSON.parse(spaced(json))).toEqual(JSON.parse(json));
      expect(spaced(spaced(json))).toBe(spaced(json));
    }),
    { seed: 1 },
  );
});

test.each([/a/, /^(?!a).$/, /^(a)\1$/, /^a+?$/, /^测$/])("%s leaves a string free", async (pattern) => {
  expect((await acceptor(z.string().regex(pattern)))("any text")).toBe(true);
});
