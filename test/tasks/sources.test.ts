import { once } from "node:events";
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { Config } from "../../src/schema/config.ts";
import { describeIssues } from "../../src/schema/parse.ts";
import { KNOWN_DATASETS } from "../../src/schema/task-source.ts";
import { loadTasks } from "../../src/tasks/load.ts";
import { startAhe } from "../support/cli.ts";
import { git, tempFolder, tempRepository, writeFiles } from "../support/files.ts";
import { taskFiles } from "../support/tasks.ts";

const several = (...names: string[]) => Object.assign({}, ...names.map((name) => taskFiles(name)));
const urlOf = (folder: string) => pathToFileURL(folder).href;
const cached = (dir: string) => readdirSync(join(dir, ".git/ahe/datasets"));

function workspace(tasks: unknown, files = {}) {
  return tempRepository({
    "ahe.json": JSON.stringify({ tasks, sandbox: "embedded", attempts: 1 }),
    ...files,
  });
}

/** `settings` is the user's own git configuration. */
async function listTasks(dir: string, settings = "", env = {}) {
  const HOME = tempFolder({ ".gitconfig": settings });
  const { stdout, stderr } = await startAhe(dir, ["tasks", "--json"], { HOME, ...env }).result;
  const value = JSON.parse(stdout);
  return { ...value, stderr, names: value.tasks?.map(({ name }) => name) };
}

async function serve(listener: RequestListener) {
  const server = createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/tasks.git` };
}

test("filters choose by folder name, and one that matches nothing is an error", async () => {
  const folder = join(
    tempFolder({ ...several("git-a", "git-b", "sql-a"), "tasks/broken/task.toml": "[" }),
    "tasks",
  );
  const { tasks, problems } = await loadTasks({ folder, include: ["git-*", "s?l-[ab]"], exclude: ["*-b"] });
  expect([tasks.map(({ name }) => name), problems]).toEqual([["git-a", "sql-a"], []]);
  await expect(loadTasks({ folder, include: ["git-*", "sq"] })).rejects.toThrow(
    /"sq" .* matches no task.*git-a/,
  );
  await expect(loadTasks({ folder, exclude: ["Git-a"] })).rejects.toThrow(
    '"Git-a" in ahe.json matches no task',
  );
});

test("a git source is fetched once, stays at its commit, and runs beside a folder", async () => {
  const origin = tempRepository({ ...several("a", "b"), "other/big": "not needed" });
  git(origin, "config", "uploadpack.allowFilter", "true");
  const commit = git(origin, "rev-parse", "HEAD");
  const source = { from: urlOf(origin), ref: "main", path: "tasks/", exclude: ["b"] };
  const dir = workspace(["tasks", source], taskFiles("own"));

  const [first, rival] = await Promise.all([listTasks(dir), listTasks(dir)]);
  expect([first.names, rival.names]).toEqual([
    ["own", "a"],
    ["own", "a"],
  ]);
  expect(first.stderr + rival.stderr).toContain(`to commit ${commit}`);
  expect(first.sources[1].commit).toBe(commit);
  expect(readdirSync(join(first.sources[1].folder, ".."))).toEqual(["tasks"]);
  expect(cached(dir)).toHaveLength(1);
  expect(git(dir, "status", "--porcelain")).toBe("");

  rmSync(origin, { recursive: true });
  const { stdout, stderr } = await startAhe(dir, ["eval", "--agent", "oracle", "--json"]).result;
  expect(JSON.parse(stdout)).toMatchObject({ trials: 2, passes: 2 });
  expect(stderr).not.toContain("Fetching");
});

test("a tag, a commit and no ref each give their own files, whatever the user's line ends", async () => {
  const origin = tempRepository(taskFiles("tagged"));
  git(origin, "tag", "-a", "v1", "-m", "v1");
  for (const name of ["older", "newest"]) {
    writeFiles(origin, taskFiles(name));
    git(origin, "add", "-A");
    git(origin, "commit", "-m", name);
  }
  const from = "https://datasets.invalid/tasks.git";
  const dir = workspace([
    { from, path: "tasks", ref: "v1" },
    { from, path: "tasks", ref: git(origin, "rev-parse", "HEAD~"), exclude: ["tagged"] },
    { from, path: "tasks/newest" },
  ]);
  const listed = await listTasks(
    dir,
    `[url "${urlOf(origin)}"]\ninsteadOf = ${from}\n[core]\nautocrlf = true`,
  );
  expect([listed.names, listed.problems]).toEqual([["tagged", "older", "newest"], []]);
  expect(listed.sources[0].commit).toBe(git(origin, "rev-parse", "v1^{commit}"));
  expect(readFileSync(join(listed.tasks[0].path, "instruction.md"), "utf8")).toBe("Create tagged.txt.\n");
});

test("terminal-bench@2.0 asks its repository for the registry's commit, and init leaves it alone", async () => {
  const { url, ref } = KNOWN_DATASETS.get("terminal-bench@2.0") ?? {};
  const dir = workspace("terminal-bench@2.0");
  const { error } = await listTasks(dir, `[url "${urlOf(tempRepository())}"]\ninsteadOf = ${url}`);
  expect(error).toContain(`not our ref ${ref}`);
  expect(cached(dir)).toEqual([]);
  await startAhe(dir, ["init"]).result;
  expect(readdirSync(dir).sort()).toEqual([".git", "ahe.json", "harness"]);
});

test.each([
  ["ext::sh -c true", /tasks: must be a folder, or a git URL/],
  ["ssh://-oProxyCommand=true/x", /tasks: must be a folder, or a git URL/],
  ["https://user:secret@host.invalid/x.git", /tasks: must hold no login/],
  [{ from: "git@host.invalid:x.git", ref: "--upload-pack=true" }, /tasks\.ref: must be a branch/],
  [{ from: "git@host.invalid:x.git", ref: "main:refs/heads/x" }, /tasks\.ref: must be a branch/],
  [[{ from: "git@host.invalid:x.git", path: "a/../.." }], /tasks\.0\.path: must look like/],
  [{ from: "--upload-pack=true", ref: "main" }, /need a git URL/],
  [{ from: "tasks", includes: ["a"] }, /includes|"include"/],
  [{ from: "tasks", include: "a" }, /"include": \[\]/],
  [[], /^tasks: /],
])("ahe.json refuses %j", (tasks, message) => {
  const { error } = Config.safeParse({ tasks });
  expect(error && describeIssues(error)).toMatch(message);
});

test("fetching starts no hook, filter, submodule or transport program", async () => {
  const marks = tempFolder();
  const script = `#!/bin/sh\ntouch "${marks}/$(basename "$0")"\n`;
  const programs = tempFolder({ "post-checkout": script, smudge: script, transport: script });
  for (const name of readdirSync(programs)) chmodSync(join(programs, name), 0o755);
  const inner = tempRepository({ file: "" });
  const origin = tempRepository({ ...taskFiles("a"), ".gitattributes": "*.md filter=lfs\n" });
  git(
    origin,
    "-c",
    "protocol.file.allow=always",
    "submodule",
    "add",
    urlOf(inner),
    "tasks/a/environment/inner",
  );
  git(origin, "commit", "-m", "Add a submodule");
  const settings = `[core]\nhooksPath = ${programs}\n[filter "lfs"]\nsmudge = '${programs}/smudge'
[submodule]\nrecurse = true\n[protocol]\nallow = always
[url "ext::${programs.replaceAll(" ", "% ")}/transport "]\ninsteadOf = https://host.invalid/`;

  const { tasks } = await listTasks(workspace({ from: urlOf(origin), path: "tasks" }), settings);
  expect(readdirSync(join(tasks[0].path, "environment/inner"))).toEqual([]);
  expect((await listTasks(workspace("https://host.invalid/x"), settings)).error).toContain(
    "'ext' not allowed",
  );
  expect(readdirSync(marks)).toEqual([]);
});

test("a path that is absent, or a link out of the repository, is an error", async () => {
  const origin = tempRepository();
  symlinkSync(join(tempFolder(taskFiles("private")), "tasks"), join(origin, "out"));
  git(origin, "add", "-A");
  git(origin, "commit", "-m", "Add a link");
  for (const path of ["out", "absent"]) {
    const { error } = await listTasks(workspace({ from: urlOf(origin), path }));
    expect(error).toContain(`It has no folder "${path}"`);
  }
});

test("a server that wants a password gets no question asked", async () => {
  const { url } = await serve((_, response) =>
    response.writeHead(401, { "www-authenticate": "Basic" }).end(),
  );
  const programs = tempFolder({ ask: '#!/bin/sh\ntouch "$0.ran"\n' });
  const ask = join(programs, "ask");
  chmodSync(ask, 0o755);
  const { error } = await listTasks(workspace(url), `[core]\naskPass = ${ask}`, { GIT_ASKPASS: ask });
  expect(error).toMatch(/prompts disabled.*credential helper/s);
  expect(existsSync(`${ask}.ran`)).toBe(false);
});

test("ssh is told to ask nothing, and its complaint is passed on", async () => {
  const GIT_SSH_COMMAND = `printf 'Refused, askpass %s.\\r\\n' "$SSH_ASKPASS_REQUIRE" >&2; false`;
  const { error } = await listTasks(workspace("git@host.invalid:x.git"), "", { GIT_SSH_COMMAND });
  expect(error).toContain("Refused, askpass force.");
});

test("cancelling a stalled fetch ends the command and leaves nothing", async () => {
  const { server, url } = await serve(() => {});
  const dir = workspace(url);
  const { child, result } = startAhe(dir, ["eval", "--agent", "nop"]);
  await once(server, "request");
  child.kill("SIGTERM");
  expect(await result).toMatchObject({ code: 130, stderr: expect.stringContaining(`Fetching ${url}`) });
  expect(cached(dir)).toEqual([]);
}, 20_000);
