import type { Attempt } from "../schema/evaluation.ts";
import { count } from "../schema/text.ts";
import { byTask } from "../verdict/score.ts";
import type { Engine } from "./engine.ts";
import { runFresh } from "./eval.ts";
import { planFor } from "./plan.ts";

/** One trial can't show that a task is flaky. */
const FEWEST_ATTEMPTS = 2;

export interface TaskCheck {
  name: string;
  /** `unproven`: it fails when nothing is done, but has no solution to show that it can be passed. */
  state: "sound" | "flaky" | "broken" | "unproven";
  reason?: string;
}

function faultOf(agent: string, attempts: Attempt[], wanted: Attempt["outcome"]): Omit<TaskCheck, "name">[] {
  const wrong = attempts.filter(({ outcome }) => outcome !== wanted);
  const [first] = wrong;
  if (!first) return [];
  const did = { pass: "passed", fail: "failed", error: "did not end as it should" }[first.outcome];
  const reason = `${agent} ${did} in ${wrong.length} of ${count(attempts.length, "trial")}${first.error ? `: ${first.error}` : "."}`;
  return [{ state: wrong.length === attempts.length ? "broken" : "flaky", reason }];
}

/** A sound task always passes with its solution, and always fails when nothing is done. */
export async function checkTasks(engine: Engine): Promise<TaskCheck[]> {
  const attempts = Math.max(FEWEST_ATTEMPTS, engine.workspace.config.attempts);
  async function run(agent: "oracle" | "nop"): Promise<Map<string, Attempt[]>> {
    const plan = planFor(engine, { agent }, "score", (task) =>
      agent === "nop" || task.solution ? attempts : 0,
    );
    return byTask((await runFresh(engine, "check", `Checking with ${agent}`, plan)).attempts);
  }
  const oracle = await run("oracle");
  const nop = await run("nop");

  return [...engine.tasks.runnable.values()].map(({ name, solution }) => {
    const faults = [
      ...faultOf("oracle", oracle.get(name) ?? [], "pass"),
      ...faultOf("nop", nop.get(name) ?? [], "fail"),
    ];
    const healthy = solution
      ? ({ state: "sound" } as const)
      : ({ state: "unproven", reason: "It has no solution/solve.sh." } as const);
    return { name, ...(faults.find(({ state }) => state === "broken") ?? faults[0] ?? healthy) };
  });
}
