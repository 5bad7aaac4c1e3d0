import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { requestCancel } from "../../src/store/activity.ts";
import { aheJson, scriptedWorkspace, startAhe, storeIn } from "../support/cli.ts";
import { docker } from "../support/docker.ts";
import { writeFiles } from "../support/files.ts";
import { describeWith } from "../support/needs.ts";
import { obedient, tasksFiles } from "../support/obedient.ts";
import { story, storyTasks } from "../support/story.ts";
import { median, report, secondsOf } from "./measure.ts";

const steps = (count: number, command: string) =>
  tasksFiles({ a: { instruction: `${command}\n`.repeat(count) } });
const unlimited = { limits: { steps: 2000 }, cap: { tokens: 1e12 } };

/** Runs the command line, and returns its result and its peak resident memory in MB. */
async function withPeakMemory(dir: string, args: string[]) {
  const { child, result } = startAhe(dir, [...args, "--json"]);
  let peakMb = 0;
  const watch = setInterval(() => {
    const kb =
      child.exitCode === null && /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"));
    if (kb) peakMb = Number(kb[1]) / 1024;
  }, 20);
  const { stdout } = await result.finally(() => clearInterval(watch));
  return { peakMb, ...JSON.parse(stdout) };
}

test("commands on a small and a large workspace", async () => {
  const many = tasksFiles(
    Object.fromEntries(Array.from({ length: 498 }, (_, index) => [`task-${index}`, {}])),
  );
  for (const [name, files] of [
    ["2 tasks", storyTasks],
    ["500 tasks", { ...storyTasks, ...many }],
  ] as const) {
    const { dir } = await scriptedWorkspace(files, story, { attempts: 1, heldOut: 0 });
    const time = (...args: string[]) => secondsOf(() => aheJson(dir, ...args));
    report(`Embedded, ${name}`, {
      "round, s": await time("round"),
      "tasks, s": await median(3, () => time("tasks")),
      "status, s": await median(3, () => time("status")),
      "evidence, s": await median(3, () => time("evidence", "tidy")),
      "accept, s": await time("accept", "1.1"),
    });
    expect((await aheJson(dir, "status")).changes[0].state).toBe("accepted");
  }
});

describeWith(await docker(), "scale on Docker", () => {
  test("a journal grows in step with its trial", async () => {
    const kbPerStep: number[] = [];
    for (const count of [100, 1000]) {
      const { dir, server } = await scriptedWorkspace(steps(count, "seq 99"), obedient, {
        sandbox: "docker",
        attempts: 1,
        ...unlimited,
      });
      const forget = setInterval(() => server.requests.splice(0), 100);
      const { attempts, peakMb } = await withPeakMemory(dir, ["eval"]).finally(() => clearInterval(forget));
      expect(attempts[0].steps).toBe(count + 1);
      const kb =
        statSync(join(storeIn(dir).folder, "trials", attempts[0].trial, "journal.jsonl")).size / 1024;
      kbPerStep.push(kb / count);
      report(`1 trial of ${count} steps`, { "journal, KB": kb, s: attempts[0].seconds, "peak, MB": peakMb });
    }
    expect(kbPerStep[1]).toBeLessThan(1.05 * kbPerStep[0]);
  });

  test("96 trials at once", async () => {
    // No trial may finish until all have come to their last step.
    let waiting = 0;
    const { dir, server } = await scriptedWorkspace(
      steps(30, "seq 1000"),
      async (request) => {
        server.requests.splice(0);
        const reply = obedient(request);
        if ("text" in reply && ++waiting) await vi.waitUntil(() => waiting === 96, { timeout: 600_000 });
        return reply;
      },
      { sandbox: "docker", attempts: 96, concurrency: 96, ...unlimited },
    );
    const { trials, errors, peakMb } = await withPeakMemory(dir, ["eval"]);
    report("96 trials at once, of 30 steps that print 4 KB", { "peak, MB": peakMb });
    expect([trials, errors]).toEqual([96, 0]);
    expect(peakMb).toBeLessThan(1024);
  });

  test.each([
    ["a command", "sleep 600", {}],
    ["a model call", "SILENCE", {}],
    [
      "an endless hook",
      "true",
      { "harness/middleware/a.ts": "export default { afterModel() { for (;;); } };" },
    ],
  ])("cancel during %s", async (during, command, files) => {
    const { dir, server } = await scriptedWorkspace(
      steps(1, command),
      (request) => (command === "SILENCE" ? { fault: "silence" } : obedient(request)),
      { sandbox: "docker", attempts: 4, concurrency: 4 },
    );
    writeFiles(dir, files);
    const { result } = startAhe(dir, ["eval"]);
    await vi.waitUntil(() => server.requests.length >= (command === "true" ? 1 : 4), { timeout: 60_000 });
    const seconds = await secondsOf(() => requestCancel(storeIn(dir)).then(() => result));
    report(`Cancel of 4 trials during ${during}`, { s: seconds });
    expect((await result).code).toBe(130);
    expect(seconds).toBeLessThan(2);
  });
});
