import { setMaxListeners } from "node:events";
import { hostname } from "node:os";
import { readTree } from "../git/trees.ts";
import type { Harness } from "../harness/read.ts";
import { openBackend } from "../sandbox/backends.ts";
import type { Backend } from "../sandbox/sandbox.ts";
import { messageOf } from "../schema/parse.ts";
import { type Activity, holdLock } from "../store/activity.ts";
import { Cancelled, Paused, savePause } from "../store/pause.ts";
import { shortHash } from "../store/store.ts";
import { checkHarness } from "../trial/drive.ts";
import { loadTaskSet, problemNotes, type TaskSet } from "./task-set.ts";
import { harnessPrefix, type Workspace } from "./workspace.ts";

export interface RunOptions {
  signal: AbortSignal;
  /** A line of progress for people. */
  log(line: string): void;
  /** Default: as many trials as the sandboxes' machine has room for. */
  concurrency?: number;
}

/** The right to run trials in a workspace, with all that it takes. Only one process has it at a time. */
export interface Engine extends RunOptions {
  workspace: Workspace;
  backend: Backend;
  room: { cpus: number; memoryMb: number };
  owner: string;
  tasks: TaskSet;
  /** Other processes see it as it is changed. */
  activity: Activity;
  progress(phase: string, done?: number, total?: number): void;
}

export async function withEngine<T>(
  workspace: Workspace,
  title: string,
  options: RunOptions,
  work: (engine: Engine) => Promise<T>,
): Promise<T> {
  const { config, store } = workspace;
  const { log, concurrency = config.concurrency } = options;
  const cancel = new AbortController();
  const signal = AbortSignal.any([options.signal, cancel.signal]);
  setMaxListeners(0, signal);
  const activity: Activity = { format: 1, pid: process.pid, title, phase: "Starting", done: 0, total: 0 };
  using _lock = await holdLock(store, activity, () => cancel.abort(new Cancelled()));

  const [backend, tasks] = await Promise.all([
    openBackend(config.sandbox),
    loadTaskSet(workspace, { signal, log }),
  ]);
  if (!tasks.runnable.size) throw new Error(["There is no task to run.", ...problemNotes(tasks)].join("\n"));
  const room = await backend.probe();
  for (const note of problemNotes(tasks)) log(note);

  // We hold the lock, so whatever carries our label was left by a run that died.
  const owner = shortHash([hostname(), store.folder]);
  const removeOrphans = async (): Promise<unknown> =>
    Promise.all((await backend.list(owner)).map((orphan) => orphan.stop()));
  await Promise.all([removeOrphans(), savePause(store, undefined)]);

  function progress(phase: string, done = 0, total = 0): void {
    if (phase !== activity.phase) log(`${phase}…`);
    Object.assign(activity, { phase, done, total, estimate: undefined });
  }
  try {
    return await work({
      workspace,
      backend,
      room,
      owner,
      tasks,
      signal,
      log,
      concurrency,
      activity,
      progress,
    });
  } catch (error) {
    signal.throwIfAborted();
    // On a full disk this fails too, and must not hide the reason.
    if (error instanceof Paused)
      await savePause(store, { format: 1, title, reason: error.reason }).catch(() => {});
    throw error;
  } finally {
    // The engine may have finished making a container for the dead run after we first looked.
    await removeOrphans().catch(() => {});
  }
}

export async function harnessAt(workspace: Workspace, tree: string): Promise<Harness> {
  const files = await readTree(workspace.repo, tree);
  return checkHarness(files).catch((error) => {
    throw new Error(
      `The harness doesn't load. ${messageOf(error).replace(/^(?=\S+: )/, harnessPrefix(workspace))}`,
    );
  });
}
