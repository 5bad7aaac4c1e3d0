import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { withHostVariables } from "../../src/tasks/env.ts";
import { loadTasks } from "../../src/tasks/load.ts";
import { tempFolder, writeFiles } from "../support/files.ts";
import { describeWith, sharedData, sharedDataPath } from "../support/needs.ts";
import { taskFiles } from "../support/tasks.ts";

const load = (files: Record<string, string | Uint8Array>) =>
  loadTasks(join(tempFolder(taskFiles("a", { files })), "tasks"));

test("task.toml is read with Harbor's defaults and legacy spellings", async () => {
  const toml = `[task]\nname = "org/a"\n[agent]\nuser = 1000\n[environment]\nmemory = "1.5g"\nallow_internet = false\nnew_key = 1`;
  const instruction = "<!-- BENCHMARK canary GUID -->\n# Canary string\n\n# Title\nA canary sings.\n";
  expect((await load({ "task.toml": toml, "instruction.md": instruction })).tasks).toMatchObject([
    {
      name: "org/a",
      instruction: "# Title\nA canary sings.\n",
      embedded: false,
      agent: { user: "1000", timeoutSec: undefined },
      verifier: { timeoutSec: 600 },
      environment: { memoryMb: 1536, network: false, buildTimeoutSec: 600 },
    },
  ]);
});

test.each([
  [{ "task.toml": "[agent" }, /^task\.toml: /],
  [{ "task.toml": '[agent]\ntimeout_sec = "long"' }, /^task\.toml: agent\.timeout_sec: /],
  [{ "task.toml": '[environment]\nmemory = "2GB"' }, /environment\.memory: must be a size/],
  [{ "task.toml": '[environment]\nmemory = "2G"\nmemory_mb = 1' }, /disagree/],
  [{ "task.toml": '[[steps]]\nname = "one"' }, /multi-step/],
  [{ "task.toml": "[verifier.environment]" }, /separate verifier/],
  [{ "task.toml": '[environment]\nos = "Windows"' }, /Windows/],
  [{ "task.toml": '[agent]\nnetwork_mode = "allowlist"' }, /allow-lists/],
  [{ "task.toml": '[agent]\nnetwork_mode = "no-network"' }, /differs between phases/],
  [{ "environment/docker-compose.yaml": "" }, /compose files/],
  [{ "instruction.md": "\n" }, /instruction\.md is empty/],
  [{ "instruction.md": Buffer.from("\uFEFFHello", "utf16le") }, /instruction\.md is not UTF-8/],
  [{ "instruction.md": "x".repeat(2 ** 20 + 1) }, /over 1 MiB/],
])("a task is refused with the reason (%#)", async (files, message) => {
  expect(await load(files)).toEqual({
    tasks: [],
    problems: [{ path: expect.stringMatching(/a$/), message: expect.stringMatching(message) }],
  });
});

test("one bad task doesn't sink the others, and no link leads out of a task", async () => {
  const root = tempFolder({
    ...taskFiles("good"),
    ...taskFiles("leak"),
    ...taskFiles("loop"),
    "tasks/case/Task.toml": "",
    secret: "",
  });
  symlinkSync("test.sh", join(root, "tasks/good/tests/same.sh"));
  symlinkSync(join(root, "secret"), join(root, "tasks/leak/tests/data"));
  symlinkSync("..", join(root, "tasks/loop/tests/up"));
  const { tasks, problems } = await loadTasks(join(root, "tasks"));
  expect(tasks.map(({ name }) => name)).toEqual(["good"]);
  expect(problems.map(({ message }) => message)).toEqual([
    "Task.toml must be spelled task.toml.",
    "tests/data links to a place outside the task.",
    "tests/up links to a folder that holds it.",
  ]);
});

test("any task.toml loads or is a problem, and the digest follows the content", async () => {
  const root = tempFolder(taskFiles("a"));
  const line = fc.constantFrom(
    "[agent]",
    "[environment]",
    "[[steps]]",
    "[task]",
    "timeout_sec = 1",
    "cpus = -1",
    'name = "a/b"',
    "env = 1",
    "# note",
    "=",
  );
  const digests = new Map<string, string>();
  await fc.assert(
    fc.asyncProperty(fc.array(line, { maxLength: 4 }), async (lines) => {
      const text = lines.join("\n");
      writeFiles(root, { "tasks/a/task.toml": text });
      const { tasks, problems } = await loadTasks(join(root, "tasks"));
      expect(tasks.length + problems.length).toBe(1);
      for (const { message } of problems) expect(message).toMatch(/^(task\.toml: |AHE does not support)/);
      for (const { digest } of tasks)
        expect(digests.set(digest, digests.get(digest) ?? text).get(digest)).toBe(text);
    }),
    { seed: 6 },
  );
});

test("a task reads only the host variables that the user allowed, and never a model's key", async () => {
  const [task] = (await load({})).tasks;
  const host = { TOKEN: "mine", EMPTY: "", OPENAI_API_KEY: "sk" };
  const fill = (template: string, ...allowed: string[]) =>
    withHostVariables(
      { ...task, verifier: { ...task.verifier, env: { A: template.replace("%", "$") } } },
      allowed,
      host,
    ).verifier.env.A;
  expect([
    fill("%{TOKEN}", "TOKEN"),
    fill("%{TOKEN:-none}"),
    fill("%{EMPTY:-x}", "EMPTY"),
    fill("a%{TOKEN}", "TOKEN").length,
  ]).toEqual(["mine", "none", "", 9]);
  expect(() => fill("%{TOKEN}")).toThrow("git config --add ahe.allowEnv TOKEN");
  expect(() => fill("%{OTHER}", "OTHER")).toThrow("not set");
  expect(() => fill("%{OPENAI_API_KEY}", "OPENAI_API_KEY")).toThrow("keys never enter a sandbox");
});

describeWith(sharedData("task-toml"), "task.toml files of other projects", () => {
  test("each loads, or is refused for a feature or a name that it really has", async () => {
    const refusals: Record<string, string> = {};
    const names = readdirSync(sharedDataPath("task-toml")).filter((name) => name.endsWith(".toml"));
    for (const name of names) {
      const [problem] = (await load({ "task.toml": readFileSync(sharedDataPath("task-toml", name)) }))
        .problems;
      if (problem) refusals[name] = problem.message;
    }
    expect(names).toHaveLength(26);
    const because = (reason: string, ...files: string[]) =>
      files.map((file) => [`${file}.toml`, expect.stringContaining(reason)]);
    expect(refusals).toEqual(
      Object.fromEntries([
        ...because(
          "MCP servers",
          "cookbook-computer-use-windows",
          "cookbook-mcp-tools",
          "verifiers-hello-mcp",
        ),
        ...because("multi-step", "cookbook-multi-step"),
        ...because("separate verifier", "cookbook-postgres-snapshot-regrade"),
        ...because("skills_dir", "cookbook-skills"),
        ...because("collect hooks", "fork-hello-seats"),
        ...because(
          "task.name",
          ...names.filter((name) => name.startsWith("hud-")).map((name) => name.slice(0, -5)),
        ),
      ]),
    );
  });
});
