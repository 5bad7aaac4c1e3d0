import fc from "fast-check";
import { expect, test } from "vitest";
import { decide } from "../../src/verdict/decide.ts";
import { chanceOfLuck } from "../../src/verdict/exact-test.ts";
import { scoreOf } from "../../src/verdict/score.ts";

const task = (withIt: number, without: number, trials = 5) => ({
  task: "t",
  with: { passes: withIt, trials, errors: 0 },
  without: { passes: without, trials, errors: 0 },
});

test("one task gives Fisher's exact test", () => {
  // The tea-tasting table: 3 of 4 against 1 of 4.
  expect(chanceOfLuck([task(3, 1, 4)]).better).toBeCloseTo(17 / 70, 12);
  expect(chanceOfLuck([task(5, 0)])).toEqual({
    better: expect.closeTo(1 / 252, 12),
    worse: expect.closeTo(1, 12),
  });
  expect(chanceOfLuck([task(2, 0, 2), task(2, 0, 2)]).better).toBeCloseTo(1 / 36, 12);
  expect(chanceOfLuck([task(0, 0, 0)])).toEqual({ better: 1, worse: 1 });
});

test("a change that does nothing is confirmed at most 5% of the time, and refuted likewise", () => {
  const binomial = (passes: number, rate: number) =>
    [1, 3, 3, 1][passes] * rate ** passes * (1 - rate) ** (3 - passes);
  const rate = fc.double({ min: 0, max: 1, noNaN: true });
  fc.assert(
    fc.property(fc.tuple(rate, rate, rate), (rates) => {
      // Every outcome of three pairs on each of three tasks, with its exact chance.
      const chances = { confirmed: 0, refuted: 0, undecided: 0, "no-effect": 0 };
      for (let outcome = 0; outcome < 4 ** 6; outcome++) {
        const passes = Array.from({ length: 6 }, (_, index) => (outcome >> (2 * index)) & 3);
        const [a, b, c] = [0, 2, 4].map((index) => task(passes[index], passes[index + 1], 3));
        chances[decide([a, b], [c]).verdict] += passes.reduce(
          (chance, count, index) => chance * binomial(count, rates[index >> 1]),
          1,
        );
      }
      expect(Math.max(chances.confirmed, chances.refuted)).toBeLessThanOrEqual(0.05);
    }),
    { seed: 5, numRuns: 8, examples: [[[0.5, 0.5, 0.5]]] },
  );
});

test.each([
  [[task(5, 0)], [task(5, 5)], "confirmed"],
  [[task(2, 0, 2)], [], "undecided"],
  [[task(0, 0)], [], "undecided"],
  [[task(0, 5)], [], "refuted"],
  [[task(5, 0)], [task(0, 5)], "refuted"],
  [[task(4, 0)], [task(1, 2, 2), task(1, 2, 2)], "undecided"],
  [[task(5, 0)], [{ ...task(0, 5), with: { passes: 0, trials: 0, errors: 5 } }], "undecided"],
  [[task(5, 0)], [{ ...task(0, 5), with: { passes: 3, trials: 3, errors: 2 } }], "undecided"],
  [[], [], "undecided"],
])("%j with %j at risk is %s", (predicted, atRisk, verdict) => {
  expect(decide(predicted, atRisk).verdict).toBe(verdict);
});

test("pass@1 weighs tasks equally, and is given with and without errors", () => {
  const usage = { input: 2, output: 1, cacheRead: 1, cacheWrite: 0 };
  const attempts = (["a pass", "a error", "b fail", "b fail", "b pass", "b pass", "c error"] as const).map(
    (text) => {
      const [task, outcome] = text.split(" ");
      return { task, outcome: outcome as "pass", attempt: 1, trial: "", usage, steps: 1, seconds: 0 };
    },
  );
  expect(scoreOf(attempts)).toEqual({
    trials: 7,
    passes: 3,
    errors: 2,
    passAt1: 0.75,
    passAt1WithErrors: 1 / 3,
    tokens: 21,
  });
  expect(scoreOf(attempts.slice(-1)).passAt1).toBeNull();
});
