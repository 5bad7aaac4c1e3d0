import { hostname } from "node:os";
import { readTree } from "../git/trees.ts";
import type { Harness } from "../harness/read.ts";
import type { Model } from "../models/model.ts";
import { openBackend } from "../sandbox/backends.ts";
import type { Backend } from "../sandbox/sandbox.ts";
import type { Evaluation, Plan } from "../schema/evaluation.ts";
import { LOOP_VERSION } from "../schema/journal.ts";
import { messageOf } from "../schema/parse.ts";
import { oneLine } from "../schema/text.ts";
import type { Purpose, Setup } from "../schema/trial.ts";
import { type Activity, Cancelled, holdLock } from "../store/activity.ts";
import { shortHash } from "../store/store.ts";
import { checkHarness } from "../trial/drive.ts";
import { evaluate } from "../trial/evaluate.ts";
import { loadTaskSet, problemNotes, type TaskSet } from "./task-set.ts";
import { harnessPrefix, type Workspace } from "./workspace.ts";

export interface RunOptions {
  signal: AbortSignal;
  /** A line of progress for people. */
  log(line: string): void;
  concurrency?: number;
}

/** The right to run trials in a workspace, with all that it takes. Only one process has it at a time. */
export interface Engine extends RunOptions {
  workspace: Workspace;
  backend: Backend;
  owner: string;
  tasks: TaskSet;
  concurrency: number;
  progress(phase: string, done?: number, total?: number): void;
}

const DEFAULT_CONCURRENCY = 4;

export async function withEngine<T>(
  workspace: Workspace,
  title: string,
  options: RunOptions,
  work: (engine: Engine) => Promise<T>,
): Promise<T> {
  const { config, store } = workspace;
  const cancel = new AbortController();
  const signal = AbortSignal.any([options.signal, cancel.signal]);
  const activity: Activity = { format: 1, pid: process.pid, title, phase: "Starting", done: 0, total: 0 };
  using _lock = await holdLock(store, activity, () => cancel.abort(new Cancelled()));

  const [backend, tasks] = await Promise.all([openBackend(config.sandbox), loadTaskSet(workspace)]);
  if (!tasks.runnable.size) {
    throw new Error([`There is no task to run in "${config.tasks}".`, ...problemNotes(tasks)].join("\n"));
  }
  await backend.probe();
  for (const note of problemNotes(tasks)) options.log(note);

  // We hold the lock, so whatever carries our label was left by a run that died.
  const owner = shortHash([hostname(), store.folder]);
  await Promise.all((await backend.list(owner)).map((orphan) => orphan.stop()));

  function progress(phase: string, done = 0, total = 0): void {
    if (phase !== activity.phase) options.log(`${phase}…`);
    Object.assign(activity, { phase, done, total });
  }
  const concurrency = options.concurrency ?? config.concurrency ?? DEFAULT_CONCURRENCY;
  return await work({ workspace, backend, owner, tasks, signal, log: options.log, concurrency, progress });
}

export async function harnessAt(workspace: Workspace, tree: string): Promise<Harness> {
  const files = await readTree(workspace.repo, tree);
  return checkHarness(files).catch((error) => {
    throw new Error(
      `The harness doesn't load. ${messageOf(error).replace(/^(?=\S+: )/, harnessPrefix(workspace))}`,
    );
  });
}

/** `attempts` says how often to run each task, by name. */
export function planFor(
  engine: Engine,
  who: Pick<Setup, "agent" | "harness">,
  purpose: Purpose,
  attempts: Map<string, number>,
): Plan {
  const { model, limits, sandbox } = engine.workspace.config;
  const heldOut = new Set(engine.tasks.split.heldOut);
  return {
    setup: { ...who, ...(who.agent === "harness" && { model }), limits, sandbox, loopVersion: LOOP_VERSION },
    purpose,
    tasks: [...engine.tasks.runnable.values()].flatMap(({ name, digest }) => {
      const wanted = attempts.get(name);
      return wanted ? { name, digest, attempts: wanted, heldOut: heldOut.has(name) } : [];
    }),
  };
}

export async function runPlan(
  engine: Engine,
  phase: string,
  id: string,
  plan: Plan,
  model?: Model,
): Promise<Evaluation & { resumed: number }> {
  const { workspace, backend, owner, signal, concurrency } = engine;
  const { setup, purpose } = plan;
  const harness = setup.harness ? await harnessAt(workspace, setup.harness) : undefined;
  return evaluate(
    { store: workspace.store, backend, owner, setup, purpose, harness, model, signal },
    id,
    plan,
    {
      concurrency,
      tasks: engine.tasks.runnable,
      onProgress(done, total, ended): void {
        engine.progress(phase, done, total);
        if (!ended) return;
        const cause = ended.error ? `: ${oneLine(ended.error, 400)}` : "";
        engine.log(
          `[${done}/${total}] ${ended.outcome.padEnd(5)} ${ended.task} (${ended.seconds.toFixed(1)} s)${cause}`,
        );
      },
    },
  );
}
