import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import type { Trial } from "../../src/schema/trial.ts";
import { evaluationPath } from "../../src/store/evaluations.ts";
import { trialName } from "../../src/trajectory/harbor-results.ts";
import { aheError, aheJson, configure, scriptedWorkspace, storeIn } from "../support/cli.ts";
import { writeFiles } from "../support/files.ts";
import { askHarbor, harbor, harborEnv, harborProgram } from "../support/harbor.ts";
import { middleware } from "../support/harness.ts";
import type { ScriptRequest } from "../support/model-server.ts";
import { describeWith } from "../support/needs.ts";
import { call, inTurn, roleOf } from "../support/story.ts";
import { taskFiles } from "../support/tasks.ts";

const usage = { input: 100, output: 10, cacheRead: 40 };
const shell = (command: string) => call("shell", { command });

/** A scripted model. A task's instruction, or a sub-agent's or a side question's, names its part. */
function model(request: ScriptRequest) {
  if (roleOf(request) !== "agent") return { text: "Nothing to say." };
  const part = request.messages[0].text.trim();
  if (part === "refused") return { status: 400, message: "No such parameter." };
  const parts = {
    rich: [
      { ...call("scout", { task: "look" }), reasoning: "Delegate it." },
      call("shell", "{ not JSON"),
      shell("touch rich.txt; echo ask"),
    ],
    look: [shell("echo seen")],
    slow: [shell("touch slow.txt; sleep 30")],
    crash: [shell("echo crash")],
  };
  return { ...inTurn(request, [...(parts[part] ?? []), { text: `End of ${part}.` }]), usage };
}

async function evaluated() {
  const tasks = {
    ...taskFiles("rich", { instruction: "rich", toml: '[task]\nname = "org/rich"' }),
    ...taskFiles("slow", { instruction: "slow", toml: "[agent]\ntimeout_sec = 3" }),
    ...taskFiles("crash", { instruction: "crash" }),
    ...taskFiles("refused", { instruction: "refused" }),
    ...taskFiles("ungraded", { files: { "tests/test.sh": "echo No reward" } }),
    ...taskFiles("unbuilt", { files: { "environment/Dockerfile": "FROM x\nRUN false" } }),
  };
  const { dir } = await scriptedWorkspace(tasks, model, { attempts: 1 });
  writeFiles(dir, {
    "harness/agents/scout.md": "---\ndescription: Looks around.\n---\nYou scout.",
    "harness/middleware/odd.ts": middleware(`async afterTool(call, result, ctx) {
      if (result.text.includes("crash")) throw new Error("Broken hook");
      if (!result.text.includes("ask")) return;
      ctx.inject("Half an emoji: " + "😀".slice(0, 1));
      return { text: await ctx.ask("aside") };
    }`),
  });
  await aheJson(dir, "eval");
  await aheJson(dir, "export", "jobs/harness");
  return dir;
}

function readTrialFile(job: string, task: string, file: string) {
  const name = readdirSync(job).find((name) => name.startsWith(`${task}__`)) ?? task;
  return JSON.parse(readFileSync(join(job, name, file), "utf8"));
}

test("an export holds each trial's outcome and all that its agents did", async () => {
  const job = join(await evaluated(), "jobs/harness");
  const outcome = (task: string) => {
    const { verifier_result, exception_info } = readTrialFile(job, task, "result.json");
    return [verifier_result?.rewards.reward, exception_info?.exception_type];
  };
  expect(["rich", "slow", "crash", "refused", "ungraded", "unbuilt"].map(outcome)).toEqual([
    [1, undefined],
    [1, "AgentTimeoutError"],
    [0, "HarnessCrashError"],
    [undefined, "ApiError"],
    [undefined, "VerifierError"],
    [undefined, "SandboxBuildFailedError"],
  ]);

  const atif = readTrialFile(job, "rich", "agent/trajectory.json");
  const [scout, aside] = atif.subagent_trajectories;
  const refer = ({ trajectory_id }) => ({ subagent_trajectory_ref: [{ trajectory_id }] });
  expect(atif.steps).toMatchObject([
    { source: "system" },
    { source: "user", message: "rich\n" },
    {
      reasoning_content: "Delegate it.",
      tool_calls: [{ tool_call_id: "call-1-1", function_name: "scout", arguments: { task: "look" } }],
      observation: { results: [{ source_call_id: "call-1-1", content: "End of look.", ...refer(scout) }] },
      metrics: { prompt_tokens: 100, completion_tokens: 10, cached_tokens: 40 },
    },
    { tool_calls: [{ arguments: { invalid: "{ not JSON" } }] },
    {
      observation: { results: [{ content: "End of aside." }, refer(aside)] },
      extra: { commands: [{ result: { stdout: "ask\n" } }] },
    },
    { source: "user", message: expect.stringMatching(/^Half an emoji: \uFFFD/) },
    { source: "agent", message: "End of rich." },
  ]);
  expect(scout.steps.map(({ message }) => message)).toEqual(["You scout.", "look", "", "End of look."]);
  expect(aside).toMatchObject({ agent: { name: "middleware/odd.ts" }, steps: [{ message: "aside" }, {}] });
  expect(atif.final_metrics).toEqual({
    total_prompt_tokens: 700,
    total_completion_tokens: 70,
    total_cached_tokens: 280,
    total_steps: 7,
  });
  expect(readTrialFile(job, "rich", "result.json").agent_result.n_input_tokens).toBe(700);
});

test("export takes the latest evaluation or a round's, and overwrites nothing", async () => {
  const { dir } = await scriptedWorkspace(taskFiles("a"), model, { heldOut: 0, attempts: 1 });
  expect(await aheError(dir, "export", "none")).toContain("no trial to export");
  await aheJson(dir, "eval", "--agent", "nop");
  await aheJson(dir, "round");
  expect((await aheJson(dir, "export", "one")).evaluation).toMatch(/^round-1/);

  configure(dir, { attempts: 2 });
  await aheJson(dir, "eval", "--agent", "oracle", "--concurrency", "1");
  const log = evaluationPath(storeIn(dir), "eval-2");
  writeFileSync(log, readFileSync(log, "utf8").slice(0, -1));
  expect(await aheJson(dir, "export", "two")).toMatchObject({
    evaluation: "eval-2",
    trials: 1,
    unfinished: 1,
  });
  expect(JSON.parse(readFileSync(join(dir, "two/result.json"), "utf8")).finished_at).toBe(null);
  expect((await aheJson(dir, "export", "three", "--round", "1")).evaluation).toMatch(/^round-1/);

  const before = readdirSync(dir, { recursive: true });
  expect(await aheError(dir, "export", "four", "--round", "2")).toContain("Round 2 has no finished trial");
  expect(await aheError(dir, "export", "one")).toContain("exists already");
  expect(await aheError(dir, "export", "ahe.json")).toContain("exists already");
  expect(readdirSync(dir, { recursive: true })).toEqual(before);
});

test.each([
  ["../../up", "up__id"],
  ["..", "--__id"],
  ["C:\\a b", "C--a-b__id"],
  ["任务".repeat(99), `${"任务".repeat(16)}__id`],
])("a task's name stays one folder (%#)", (task, name) => {
  expect(trialName({ task, id: "id" } as Trial)).toBe(name);
});

async function startViewer(jobs: string) {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  const args = ["view", jobs, "--jobs", "--no-build", "--host", "127.0.0.1", "--port", `${port}`];
  const viewer = spawn(harborProgram("harbor"), args, { env: harborEnv(), stdio: "ignore" });
  onTestFinished(() => void viewer.kill("SIGKILL"));
  const get = async (path: string) => (await fetch(`http://127.0.0.1:${port}/api/${path}`)).json();
  await vi.waitFor(() => get("health"), { timeout: 60_000, interval: 200 });
  return get;
}

describeWith(harbor(), "exports in Harbor", () => {
  test("its validator, its models and its viewer accept them", { timeout: 120_000 }, async () => {
    const dir = await evaluated();
    for (const agent of ["oracle", "nop"]) {
      await aheJson(dir, "eval", "--agent", agent);
      await aheJson(dir, "export", `jobs/${agent}`);
    }
    const [checks, get] = await Promise.all([
      askHarbor(join(import.meta.dirname, "harbor-checks.py"), join(dir, "jobs")),
      startViewer(join(dir, "jobs")),
    ]);

    const { items: jobs } = await get("jobs");
    for (const [name, mean] of Object.entries({ harness: 2 / 3, oracle: 1, nop: 0 })) {
      expect(checks[name].faults).toEqual([[], [], [], [], []]);
      expect(checks[name].written).toEqual(checks[name].recounted);
      const job = jobs.find((job) => job.name === name);
      expect(job.n_completed_trials).toBe(6);
      expect(Object.values(job.evals)).toEqual([{ metrics: [{ mean }] }]);
      expect((await get(`jobs/${name}/trials`)).total).toBe(6);
    }

    const { items: trials } = await get("jobs/harness/trials");
    const named = (task: string) => trials.find(({ task_name }) => task_name === task);
    expect(named("slow")).toMatchObject({ reward: 1, error_type: "AgentTimeoutError" });
    const trajectory = await get(`jobs/harness/trials/${named("org/rich").name}/trajectory`);
    expect(trajectory.subagent_trajectories).toHaveLength(2);
    const output = await get(`jobs/harness/trials/${named("ungraded").name}/verifier-output`);
    expect(output.stdout).toBe("No reward\n");
  });
});
