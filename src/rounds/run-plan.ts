import { shareOfCap } from "../models/budget.ts";
import type { Model } from "../models/model.ts";
import { type Evaluation, type Plan, plannedTrials } from "../schema/evaluation.ts";
import { LOOP_VERSION } from "../schema/journal.ts";
import { tokensOf } from "../schema/message.ts";
import { spendText } from "../schema/spend.ts";
import { oneLine } from "../schema/text.ts";
import type { Purpose, Setup } from "../schema/trial.ts";
import { Paused } from "../store/pause.ts";
import type { Task } from "../tasks/task.ts";
import { evaluate, type Slot } from "../trial/evaluate.ts";
import { type Engine, harnessAt } from "./engine.ts";
import { estimateText, forecaster } from "./estimate.ts";

/** What a task that states no limits is taken to need. It waits for the model much of the time. */
const USUAL_NEEDS = { cpus: 0.5, memoryMb: 512 };
/** The rest is for the engine itself, and for builds. */
const USABLE_MEMORY = 0.8;

export function setupFor({ workspace }: Engine, { agent, harness }: Pick<Setup, "agent" | "harness">): Setup {
  const { model, limits, sandbox } = workspace.config;
  return {
    agent,
    ...(agent === "harness" && { harness, model }),
    limits,
    sandbox,
    loopVersion: LOOP_VERSION,
  };
}

/** `attemptsOf` says how often to run each task; 0 leaves it out. */
export function planFor(
  engine: Engine,
  who: Pick<Setup, "agent" | "harness">,
  purpose: Purpose,
  attemptsOf: (task: Task) => number,
): Plan {
  const heldOut = new Set(engine.tasks.split.heldOut);
  const tasks = [...engine.tasks.runnable.values()].map((task) => ({
    name: task.name,
    digest: task.digest,
    attempts: attemptsOf(task),
    heldOut: heldOut.has(task.name),
  }));
  return { setup: setupFor(engine, who), purpose, tasks: tasks.filter(({ attempts }) => attempts) };
}

function shareOf({ concurrency, room }: Engine, { environment }: Task): number {
  if (concurrency) return 1 / concurrency;
  const { cpus = USUAL_NEEDS.cpus, memoryMb = USUAL_NEEDS.memoryMb } = environment;
  return Math.max(cpus / room.cpus, memoryMb / (room.memoryMb * USABLE_MEMORY));
}

export interface Assignment {
  /** What people are told is going on. */
  phase: string;
  id: string;
  plan: Plan;
  model?: Model;
  retryErrors?: boolean;
  /** What the estimate leaves out. */
  afterwards?: string;
}

export async function runPlan(
  engine: Engine,
  { phase, id, plan, model, retryErrors = false, afterwards }: Assignment,
): Promise<Evaluation & { resumed: number }> {
  const { workspace, backend, owner, signal, activity, log } = engine;
  const { setup, purpose } = plan;
  const [harness, forecast] = await Promise.all([
    setup.harness ? harnessAt(workspace, setup.harness) : undefined,
    forecaster(workspace.store, setup),
  ]);
  const total = plannedTrials(plan);
  const ended = { trials: 0, tokens: 0 };
  let isStopping = false;

  /** A pause at the cap wastes what unfinished trials have cost, so as it nears, fewer run at once. */
  function shareOfCapLeft(task: Task): number {
    const { usage, isGuess } = forecast(task);

    const expected = isGuess ? ended.tokens / ended.trials : tokensOf(usage);
    if (!activity.spend || !expected) return 0;
    const used = shareOfCap(activity.spend, workspace.config.cap);
    const tokensLeft = (tokensOf(activity.spend.usage) / used) * Math.max(0, 1 - used);
    return Math.min(1, expected / tokensLeft) || 0;
  }

  async function begin(slots: Slot[]): Promise<Slot[]> {
    engine.progress(phase, total - slots.length, total);
    if (setup.model && slots.length) {
      const trials = slots.map(({ task }) => ({ ...forecast(task), share: shareOf(engine, task) }));
      const estimate = await estimateText(trials, setup.model, workspace.config.cap);
      activity.estimate = afterwards ? `${estimate} ${afterwards}` : estimate;
      log(activity.estimate);
    }
    // Longest first, or the run ends with one long trial and an idle machine.
    const limit = ({ task }: Slot): number => task.agent.timeoutSec ?? 0;
    return slots.toSorted(
      (a, b) => forecast(b.task).seconds - forecast(a.task).seconds || limit(b) - limit(a),
    );
  }

  return evaluate(
    { store: workspace.store, backend, owner, setup, purpose, harness, model, signal },
    id,
    plan,
    {
      tasks: engine.tasks.runnable,
      retryErrors,
      begin,
      shareOf: (task) => Math.max(shareOf(engine, task), shareOfCapLeft(task)),
      onEnd({ task, outcome, usage, seconds, error }, willRetry): void {
        if (!error)
          Object.assign(ended, { trials: ended.trials + 1, tokens: ended.tokens + tokensOf(usage) });
        const cause = error ? `: ${oneLine(error, 400)}` : "";
        const spend = activity.spend ? `; so far ${spendText(activity.spend)}` : "";
        if (willRetry) log(`Trying ${task} once more${cause}`);
        else
          log(
            `[${++activity.done}/${total}] ${outcome.padEnd(5)} ${task} (${seconds.toFixed(1)} s${spend})${cause}`,
          );
      },
      onStop(error): void {
        if (error instanceof Paused && !isStopping)
          log("Pausing, once the trials that can still finish have done so…");
        isStopping = true;
      },
    },
  );
}
