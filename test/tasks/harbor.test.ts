import { basename, join, resolve } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { scriptFiles } from "../../src/tasks/files.ts";
import { loadTasks } from "../../src/tasks/load.ts";
import { tempFolder } from "../support/files.ts";
import { askHarbor, harbor } from "../support/harbor.ts";
import { describeWith } from "../support/needs.ts";
import { taskFiles } from "../support/tasks.ts";

/** Returns how many tasks both load. They must refuse the same ones, and read the rest alike. */
async function compare(folder: string) {
  const [theirs, { tasks, problems }] = await Promise.all([
    askHarbor(join(import.meta.dirname, "harbor-reads.py"), folder),
    loadTasks(folder),
  ]);
  const ours = tasks.map(({ name, folder, instruction, agent, verifier, environment }) => [
    basename(folder),
    {
      name,
      instruction,
      agent: [agent.timeoutSec ?? null, agent.user ?? null],
      verifier: verifier.timeoutSec,
      image: environment.image ?? null,
      limits: [environment.cpus ?? null, environment.memoryMb ?? null, environment.buildTimeoutSec],
      network: environment.network,
      tests: scriptFiles(folder, "tests")
        .map(({ path }) => path.slice("tests/".length))
        .sort(),
    },
  ]);
  expect(Object.fromEntries([...ours, ...problems.map(({ path }) => [basename(path), null])])).toEqual(
    theirs,
  );
  return tasks.length;
}

const line = (key: string, ...values: string[]) =>
  fc.oneof(fc.constant(""), fc.constantFrom(...values.map((value) => `${key} = ${value}`)));
const lines = (maxLength: number, ...choices: string[]) =>
  fc.array(fc.constantFrom(...choices), { maxLength }).map((chosen) => chosen.join("\n"));

const toml = fc
  .tuple(
    fc.constant("[agent]"),
    line("timeout_sec", "900", "1.5", '"900"', '" 1e3 "', '"soon"'),
    line("user", '"me"', "1000", "1000.0"),
    fc.constant("[environment]"),
    line("cpus", "1", "0", "0.5", '"2"'),
    line("memory", '"2G"', '" 2 g"', '".5G"', '"2048m"', '"2GB"', "2048"),
    line("memory_mb", "2048", "2048.0", "2048.5"),
    line("allow_internet", "false", '"false"', '"Yes"', "0", "1", '"maybe"'),
    line("network_mode", '"public"', '"no-network"'),
  )
  .map((parts) => parts.join("\n"));
const preamble = lines(
  4,
  "",
  " ",
  "# CANARY",
  " <!-- canary --> ",
  "<!-- canary --> b",
  "# Title",
  "a\r",
  "a\rb",
);
// No "!folder": there Harbor's matcher departs from git's, which we follow.
const rules = lines(
  3,
  "*.log",
  "!a.log",
  "data",
  "data/",
  "/a.log",
  "data/*",
  "**/deep",
  "# a.log",
  "a.LOG",
  "test*",
);
const names = [
  "a.log",
  "b.txt",
  "data/a.log",
  "data/b.txt",
  "data/deep/a.log",
  "data/deep/b.txt",
  "data/data/b.txt",
];

describeWith(harbor(), "Harbor's own loader", () => {
  test("reads random tasks as we do", async () => {
    const sketches = fc.sample(fc.tuple(toml, preamble, rules, rules), { seed: 26, numRuns: 120 });
    const all = sketches.map(([toml, preamble, outer, inner], index) =>
      taskFiles(`t${index}`, {
        files: {
          "task.toml": toml,
          "instruction.md": `${preamble}\nDo it.\n`,
          "tests/.harborignore": outer,
          "tests/data/.harborignore": inner,
          ...Object.fromEntries(names.map((name) => [`tests/${name}`, ""])),
        },
      }),
    );
    const loaded = await compare(join(tempFolder(Object.assign({}, ...all)), "tasks"));
    expect(loaded).toBeGreaterThan(50);
    expect(loaded).toBeLessThan(110);
  });

  test("reads the starter tasks as we do", async () => {
    expect(await compare(resolve(import.meta.dirname, "../../tasks"))).toBeGreaterThan(20);
  });
});
