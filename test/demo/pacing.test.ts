import { expect, test } from "vitest";
import { shouldClose } from "../../src/demo/pacing.ts";

const words = (count: number) => Array.from({ length: count }, (_, i) => ` w${i}`);

test("a string may use half of what is left, and an escaped quote does not restart it", () => {
  expect(shouldClose([], 100)).toBe(false);
  expect(shouldClose(['"', ...words(45)], 100)).toBe(false);
  expect(shouldClose(['"', ...words(55), "\\", '"'], 100)).toBe(true);
  expect(shouldClose(['"', ...words(55), '", "', "a"], 100)).toBe(false);
});

test("a loop is closed long before the limit", () => {
  expect(shouldClose(['"', ...Array(15).fill(" && echo again")], 10_000)).toBe(true);
});
