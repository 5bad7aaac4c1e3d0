import { readdirSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { followRun, leftRuns, startRun } from "../../src/extension/engine-process.ts";
import { scriptedWorkspace } from "../support/cli.ts";
import { tempFolder } from "../support/files.ts";
import { storyTasks } from "../support/story.ts";

test("a run that ended while no window was open still gives its outcome, once", async () => {
  const home = tempFolder();
  const started = await startRun(home, ["round", "-C", tempFolder()], {});
  await vi.waitFor(() => expect(() => process.kill(started.pid, 0)).toThrow(), 30_000);

  const [left] = await leftRuns(home);
  const log: string[] = [];
  expect(await followRun(left, (text) => log.push(text))).toEqual({
    error: expect.stringMatching(/测试.* is not in a git repository/),
  });
  expect(log.join("").match(/is not in a git repository/g)).toHaveLength(1);
  expect(readdirSync(home)).toEqual([]);
});

test("an engine that is killed ends with an error", async () => {
  const { dir, server } = await scriptedWorkspace(storyTasks, () => ({ fault: "silence" }));
  const run = await startRun(tempFolder(), ["round", "-C", dir], {});
  const outcome = followRun(run, () => {});
  await vi.waitFor(() => expect(server.requests).not.toEqual([]), 30_000);
  process.kill(run.pid, "SIGKILL");
  expect(await outcome).toEqual({ error: expect.stringContaining("was killed or crashed") });
});
