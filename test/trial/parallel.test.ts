import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { inParallel } from "../../src/trial/parallel.ts";

test("items start in order, and never take more than the machine unless one alone does", async () => {
  const item = fc.record({ share: fc.constantFrom(0.1, 0.25, 0.5, 1, 4), ticks: fc.nat(4) });
  await fc.assert(
    fc.asyncProperty(fc.array(item), async (items) => {
      const started: object[] = [];
      const running = new Set<(typeof items)[number]>();
      await inParallel(
        items,
        ({ share }) => share,
        async (next) => {
          started.push(next);
          running.add(next);
          if (running.size > 1)
            expect([...running].reduce((sum, { share }) => sum + share, 0)).toBeLessThan(1.001);
          for (let tick = 0; tick < next.ticks; tick++) await setImmediate();
          running.delete(next);
        },
      );
      expect([started, running.size]).toEqual([items, 0]);
    }),
    { seed: 9 },
  );
});

test("ten tenths run at once, and after a failure those at work finish and no other starts", async () => {
  const finished: number[] = [];
  const run = inParallel(
    [...Array(20).keys()],
    () => 0.1,
    async (number) => {
      if (number === 0) throw new Error("First.");
      await setImmediate();
      finished.push(number);
    },
  );
  await expect(run).rejects.toThrow("First.");
  expect(finished).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9]);
});
