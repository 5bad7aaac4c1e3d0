import { expect, test } from "vitest";
import { middleware, runHarness, shell } from "../support/harness.ts";

test("the seed gives the model its prompt and one shell tool", async () => {
  const { end, requests, lastSeen } = await runHarness({}, { model: [shell("ls")] });
  expect(end.reason).toBe("finished");
  expect(requests[0].system).toMatch(/^You are a coding agent/);
  expect(requests[0].tools.map(({ name }) => name)).toEqual(["shell"]);
  expect(lastSeen).toEqual(["Do the task.", "", "ran: ls\n[exit code 0]"]);
});

test("memory follows the system prompt", async () => {
  const { requests } = await runHarness(
    { "system-prompt.md": "Work.", "memory.md": "- Look first.\n" },
    { model: [] },
  );
  expect(requests[0].system).toBe("Work.\n\n# Memory\n\n- Look first.");
});

test("a tool gets checked input, can import from lib/, and reads and writes files through the sandbox", async () => {
  const files = {
    "tools/copy.yaml":
      "description: Copy.\nparameters: {type: object, properties: {from: {type: string}}, required: [from]}",
    "tools/copy.ts": `import { target } from "../lib/names.js";
      export default async ({ from }: { from: string }, ctx) => { await ctx.writeFile(target, await ctx.readFile(from)); return "Copied."; };`,
    "lib/names.ts": 'export const target: string = "out/b.txt";',
  };
  const calls = [{ from: 1 }, "{broken", { from: "it's; $(here)" }].map((input) => ({ name: "copy", input }));
  const { commands, lastSeen } = await runHarness(files, {
    model: [[...calls, { name: "nope", input: {} }]],
  });
  expect(commands).toEqual([`cat < 'it'\\''s; $(here)'`, "mkdir -p -- 'out/' && cat > 'out/b.txt'"]);
  expect(lastSeen.slice(2)).toEqual([
    expect.stringContaining("Invalid arguments. from:"),
    "The arguments must be one valid JSON object.",
    "Copied.",
    'There is no tool "nope". Use copy, shell.',
  ]);
});

test("a tool that throws tells the model, and the trial goes on", async () => {
  const files = {
    "tools/fail.yaml": "description: Fails.",
    "tools/fail.ts": 'export default () => {\n throw new Error("no such file"); };',
  };
  const { end, requests, journal } = await runHarness(files, { model: [[{ name: "fail", input: {} }]] });
  expect(end.reason).toBe("finished");
  expect(requests[1].messages.at(-1)).toMatchObject({ text: "no such file", isError: true });
  expect(journal).toContainEqual({
    type: "note",
    by: "tools/fail.ts",
    what: "threw",
    text: "threw no such file (at tools/fail.ts:2)",
  });
});

test("a skill is listed, and read only on demand", async () => {
  const files = {
    "skills/logs/SKILL.md":
      "---\nname: logs\ndescription: For long logs.\n---\nUse grep. See notes/more.md.\n",
    "skills/logs/notes/more.md": "More.",
  };
  const loads = [
    { name: "logs" },
    { name: "logs", file: "notes/more.md" },
    { name: "logs", file: "constructor" },
  ];
  const { requests, lastSeen } = await runHarness(files, {
    model: [loads.map((input) => ({ name: "load_skill", input }))],
  });
  expect(requests[0].tools[1].description).toContain("- logs: For long logs.");
  expect(JSON.stringify(requests[0])).not.toContain("Use grep");
  expect(lastSeen.slice(2)).toEqual([
    "Use grep. See notes/more.md.",
    "More.",
    expect.stringContaining("has only"),
  ]);
});

test("a sub-agent has a context of its own, and middleware applies to it", async () => {
  const files = {
    "agents/scout.md": "---\ndescription: Looks around.\ntools: shell\n---\nYou scout.",
    "middleware/who.ts": middleware(
      "afterTool: (call, result, ctx) => ({ text: ctx.agent + ': ' + result.text })",
    ),
  };
  const model = [[{ name: "scout", input: { task: "Look." } }], shell("ls"), "It is empty."];
  const { requests, lastSeen } = await runHarness(files, { model });
  expect(requests[2]).toMatchObject({
    by: "agents/scout.md",
    system: "You scout.",
    tools: [{ name: "shell" }],
  });
  expect(requests[2].messages.map(({ text }) => text)).toEqual([
    "Look.",
    "",
    "scout: ran: ls\n[exit code 0]",
  ]);
  expect(lastSeen).toEqual(["Do the task.", "", "main: It is empty."]);
});

test("beforeModel rewrites the conversation for good, and inject adds to it", async () => {
  const compact = middleware(`beforeModel(ctx) {
    if (ctx.messages().length === 5) { ctx.inject("Go on."); return [{ role: "user", text: "Summary of: " + ctx.task }]; }
  }`);
  const { lastSeen } = await runHarness(
    { "middleware/compact.ts": compact },
    { model: [shell("a"), shell("b"), shell("c")] },
  );
  expect(lastSeen).toEqual(["Summary of: Do the task.", "Go on.", "", "ran: c\n[exit code 0]"]);
});

test("afterModel can turn a text into a call", async () => {
  const repair = middleware(`afterModel: ({ text }) =>
    text.startsWith("$ ") ? { text: "", calls: [{ id: "1", name: "shell", input: { command: text.slice(2) } }] } : undefined`);
  expect((await runHarness({ "middleware/repair.ts": repair }, { model: ["$ pwd"] })).commands).toEqual([
    "pwd",
  ]);
});

test("beforeTool rewrites and blocks calls, in name order", async () => {
  const files = {
    "middleware/2-guard.ts": middleware(
      `beforeTool: ({ input }) => (input.command.startsWith("nice rm") ? { block: "No." } : undefined)`,
    ),
    "middleware/1-nice.ts": middleware(
      `beforeTool: (call) => ({ ...call, input: { command: "nice " + call.input.command } })`,
    ),
  };
  const { commands, lastSeen } = await runHarness(files, { model: [shell("ls"), shell("rm a")] });
  expect(commands).toEqual(["nice ls"]);
  expect(lastSeen.at(-1)).toBe("No.");
});

test("beforeFinish refuses, with a side question and state that lasts one trial", async () => {
  const check = middleware(`async beforeFinish(reply, ctx) {
    if (!ctx.state.asked) { ctx.state.asked = true; return { refuse: await ctx.ask("Is this done? " + reply.text) }; }
  }`);
  for (const _ of [1, 2]) {
    const { requests, lastSeen } = await runHarness(
      { "middleware/check.ts": check },
      { model: ["Finished.", "Not yet."] },
    );
    expect(requests[1]).toEqual({
      by: "middleware/check.ts",
      system: "",
      tools: [],
      messages: [{ role: "user", text: "Is this done? Finished." }],
    });
    expect(lastSeen).toEqual(["Do the task.", "Finished.", "Not yet."]);
  }
});

test("a hook that returns nothing, or what it was given, is no intervention", async () => {
  const idle =
    middleware(`beforeModel: (ctx) => ctx.messages(), afterModel: (reply) => reply, beforeTool: (call) => call,
    afterTool: (call, result) => result, beforeFinish() {}`);
  const model = [shell("ls")];
  expect((await runHarness({ "middleware/idle.ts": idle }, { model })).journal).toEqual(
    (await runHarness({}, { model })).journal,
  );
});
