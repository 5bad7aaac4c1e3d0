import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeDelta, encodeDelta } from "../../src/trajectory/deltas.ts";
import { trajectoryOf } from "../../src/trajectory/from-journal.ts";
import { middleware, runHarness, shell } from "../support/harness.ts";

test("a delta decodes to the request that was encoded", () => {
  const request = fc.record({
    system: fc.constantFrom("", "a"),
    tools: fc.subarray([{ name: "t", description: "", parameters: {} }]),
    messages: fc.array(fc.constantFrom("a", "b", "c").map((text) => ({ role: "user" as const, text }))),
  });
  fc.assert(
    fc.property(fc.option(request, { nil: undefined }), request, (previous, next) => {
      expect(decodeDelta(previous, encodeDelta(previous, next))).toEqual(next);
    }),
    { seed: 1 },
  );
});

test("a step shows what the model saw, what really ran, and what middleware did", async () => {
  const meddle = middleware(
    `afterTool(call, result, ctx) { ctx.inject("Careful."); return { text: "Clipped." }; }`,
  );
  const { journal } = await runHarness({ "middleware/a.ts": meddle }, { model: [shell("ls")] });
  const { instruction, system, steps } = trajectoryOf(journal);
  expect([instruction, system.slice(0, 7)]).toEqual(["Do the task.", "You are"]);
  expect(steps).toMatchObject([
    {
      number: 1,
      saw: [],
      calls: [{ name: "shell", input: { command: "ls" }, result: { text: "Clipped." } }],
      commands: [{ by: "tools/shell.ts", command: "ls", result: { stdout: "ran: ls" } }],
      notes: [{ text: "injected a message" }, { by: "middleware/a.ts", text: "rewrote the result" }],
    },
    { number: 2, saw: [{ role: "user", text: "Careful." }], text: "Done." },
  ]);
});

test("a sub-agent's steps are numbered in the order in which they happened", async () => {
  const model = [[{ name: "scout", input: { task: "Look." } }], "Nothing."];
  const { journal } = await runHarness(
    { "agents/scout.md": "---\ndescription: Looks.\n---\nScout." },
    { model },
  );
  expect(trajectoryOf(journal).steps).toMatchObject([
    { by: "main", calls: [{ result: { text: "Nothing." } }] },
    { by: "agents/scout.md", saw: [{ text: "Look." }] },
    { by: "main", number: 3 },
  ]);
});

test("the request that a limit stopped is no step, and every beginning of a journal can be read", async () => {
  const { journal } = await runHarness({}, { model: () => shell("ls"), steps: 2 });
  expect(trajectoryOf(journal).steps.map(({ calls }) => calls[0].result?.isError)).toEqual([false, false]);
  const counts = journal.map((_, length) => trajectoryOf(journal.slice(0, length)).steps.length);
  expect(counts).toEqual([0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3]);
});
