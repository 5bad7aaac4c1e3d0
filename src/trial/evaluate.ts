import type { Attempt, Evaluation, Plan } from "../schema/evaluation.ts";
import type { Trial } from "../schema/trial.ts";
import { openEvaluationLog, readEvaluation } from "../store/evaluations.ts";
import { newTrialId, readTrial } from "../store/trials.ts";
import type { Task } from "../tasks/task.ts";
import { inParallel } from "./parallel.ts";
import { type Bench, runTrial } from "./run.ts";

export interface Schedule {
  concurrency: number;
  tasks: ReadonlyMap<string, Task>;
  onProgress(done: number, total: number, attempt?: Attempt): void;
}

export function plannedTrials(plan: Plan): number {
  return plan.tasks.reduce((sum, { attempts }) => sum + attempts, 0);
}

/**
 * Runs the trials of a plan that have no result yet, or whose result was an error, and logs each as it ends.
 * `resumed` counts those that an earlier run had finished.
 */
export async function evaluate(
  bench: Bench,
  id: string,
  plan: Plan,
  schedule: Schedule,
): Promise<Evaluation & { resumed: number }> {
  const { store } = bench;
  const before = await readEvaluation(store, id);
  using log = await openEvaluationLog(store, id);
  if (!before) log.append({ type: "plan", format: 1, plan });

  function record(attempt: number, { task, id, outcome, usage, seconds, error }: Trial): Attempt {
    const ended = { task, attempt, trial: id, outcome, usage, seconds, error };
    log.append({ type: "ended", ...ended });
    return ended;
  }

  // A run can die between saving a trial and logging it.
  const finished = [...(before?.attempts ?? [])];
  for (const slot of before?.unfinished ?? []) {
    const trial = await readTrial(store, slot.trial);
    if (trial) finished.push(record(slot.attempt, trial));
  }
  const kept = new Set(
    finished.filter(({ outcome }) => outcome !== "error").map(({ task, attempt }) => `${attempt} ${task}`),
  );

  const total = plannedTrials(plan);
  let done = kept.size;
  schedule.onProgress(done, total);

  const slots = plan.tasks
    .flatMap(({ name, attempts }) =>
      Array.from({ length: attempts }, (_, index) => ({ name, attempt: index + 1 })),
    )
    .filter(({ name, attempt }) => !kept.has(`${attempt} ${name}`));
  await inParallel(slots, schedule.concurrency, bench.signal, async ({ name, attempt }, signal) => {
    const task = schedule.tasks.get(name);
    if (!task) throw new Error(`The task ${name} is gone.`);
    const trial = newTrialId();
    log.append({ type: "began", task: name, attempt, trial });
    const ended = record(attempt, await runTrial({ ...bench, signal }, task, trial));
    schedule.onProgress(++done, total, ended);
  });

  const evaluation = await readEvaluation(store, id);
  if (!evaluation) throw new Error(`The log of evaluation ${id} was deleted while it ran.`);
  return { ...evaluation, resumed: kept.size };
}
