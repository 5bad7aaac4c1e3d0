import { execFile, execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { beforeAll, expect, test } from "vitest";
import { aheJson, scriptedWorkspace } from "../support/cli.ts";
import { baseImage, docker } from "../support/docker.ts";
import { tempFolder } from "../support/files.ts";
import { harbor, harborEnv, harborProgram } from "../support/harbor.ts";
import { describeWith } from "../support/needs.ts";
import { obedient } from "../support/obedient.ts";
import { taskFiles } from "../support/tasks.ts";
import { median, report, secondsOf } from "./measure.ts";

/** Harbor waits 10 s for each container to stop, unless the image says to kill it. */
const killedImage = "ahe-bench:sigkill";

/** A task that does almost nothing, and passes only if the last command ran. */
function task(image: string, commands: number) {
  const instruction = [...Array(commands - 1).fill("echo hello"), "touch a.txt"].join("\n");
  return taskFiles("a", { instruction, toml: `[environment]\ndocker_image = "${image}"` });
}

async function underHarbor(image: string, trials: number, commands: number) {
  const dir = tempFolder({
    ...task(image, commands),
    "offline.yaml": "services: { main: { network_mode: none } }",
  });
  const env = {
    ...harborEnv(),
    DOCKER_HOST: process.env.DOCKER_HOST,
    DOCKER_CONFIG: harborProgram("../docker"),
    PYTHONPATH: import.meta.dirname,
    PYTHONDONTWRITEBYTECODE: "1",
  };
  const flags = `-p tasks -a commands_agent:CommandsAgent -k ${trials} -n 4 -o jobs --job-name job -y -q --extra-docker-compose offline.yaml`;
  const seconds = await secondsOf(() =>
    promisify(execFile)(harborProgram("harbor"), ["run", ...flags.split(" ")], { cwd: dir, env }),
  );
  const rewards = readdirSync(join(dir, "jobs/job"))
    .filter((name) => name.startsWith("a__"))
    .map((name) => readFileSync(join(dir, "jobs/job", name, "verifier/reward.txt"), "utf8"));
  expect(rewards).toEqual(Array(trials).fill("1\n"));
  return seconds;
}

async function underAhe(trials: number, commands: number) {
  const settings = { sandbox: "docker", attempts: trials, concurrency: 4, limits: { steps: 1000 } };
  const { dir } = await scriptedWorkspace(task(baseImage, commands), obedient, settings);
  return secondsOf(async () => expect(await aheJson(dir, "eval")).toMatchObject({ trials, passes: trials }));
}

describeWith([await docker(), harbor()], "overhead beside Harbor", () => {
  beforeAll(() => {
    const input = `FROM ${baseImage}\nSTOPSIGNAL SIGKILL\n`;
    execFileSync("docker", ["build", "-t", killedImage, "-"], {
      input,
      env: { ...process.env, DOCKER_BUILDKIT: "0" },
      stdio: "pipe",
    });
  });

  test.each([
    { trials: 1, commands: 1, shipped: 10 },
    { trials: 16, commands: 1, shipped: 10, noWait: 3 },
    { trials: 16, commands: 50, shipped: 10, noWait: 3 },
    { trials: 1, commands: 200, noWait: 3 },
  ])("$trials trials of $commands commands", async ({ trials, commands, shipped, noWait }) => {
    const ours = await median(3, () => underAhe(trials, commands));
    const harborShipped = await underHarbor(baseImage, trials, commands);
    const harborNoWait = await underHarbor(killedImage, trials, commands);
    report(`${trials} trials of ${commands} commands`, {
      "AHE, s": ours,
      "Harbor, s": harborShipped,
      times: harborShipped / ours,
      "Harbor without the wait, s": harborNoWait,
      "times without": harborNoWait / ours,
    });
    if (shipped) expect.soft(harborShipped / ours).toBeGreaterThanOrEqual(shipped);
    if (noWait) expect.soft(harborNoWait / ours).toBeGreaterThanOrEqual(noWait);
  });
});
