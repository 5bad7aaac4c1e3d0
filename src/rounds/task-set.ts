import { resolve } from "node:path";
import { configValues } from "../git/config.ts";
import { messageOf } from "../schema/parse.ts";
import { count } from "../schema/text.ts";
import { type Split, splitTasks } from "../store/split.ts";
import { withHostVariables } from "../tasks/env.ts";
import { loadTasks } from "../tasks/load.ts";
import type { Task, TaskProblem } from "../tasks/task.ts";
import type { Workspace } from "./workspace.ts";

export interface TaskSet {
  /** All that loaded, whichever sandbox they need. */
  all: Task[];
  /** Those that the configured sandbox can run, by name. */
  runnable: ReadonlyMap<string, Task>;
  problems: TaskProblem[];
  split: Split;
}

export async function loadTaskSet({ folder, config, repo, store }: Workspace): Promise<TaskSet> {
  const [loaded, allowed] = await Promise.all([
    loadTasks(resolve(folder, config.tasks)),
    configValues(repo, "ahe.allowEnv"),
  ]);
  const { tasks: all, problems } = loaded;
  const runnable = new Map<string, Task>();
  for (const task of all) {
    try {
      if (config.sandbox === "embedded" && !task.embedded) {
        throw new Error('needs Docker, and "sandbox" in ahe.json is "embedded".');
      }
      runnable.set(task.name, withHostVariables(task, allowed, process.env));
    } catch (error) {
      problems.push({ path: task.folder, message: messageOf(error) });
    }
  }
  return { all, runnable, problems, split: await splitTasks(store, [...runnable.keys()], config.heldOut) };
}

/** One line for each reason why tasks are left out. */
export function problemNotes({ problems }: TaskSet): string[] {
  const paths = new Map<string, string[]>();
  for (const { path, message } of problems) paths.set(message, [...(paths.get(message) ?? []), path]);
  return [...paths].map(
    ([message, [first, ...others]]) =>
      `Left out ${first}${others.length ? ` and ${count(others.length, "other")}` : ""}: ${message}`,
  );
}
