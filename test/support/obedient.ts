import { readTrial } from "../../src/store/trials.ts";
import { aheJson, scriptedWorkspace, storeIn } from "./cli.ts";
import type { ScriptRequest } from "./model-server.ts";
import { call, inTurn } from "./story.ts";
import { taskFiles } from "./tasks.ts";

/** A scripted agent that runs each line of its instruction as a command. A line can also ask for the background. */
export function obedient(request: ScriptRequest) {
  const replies = request.messages[0].text
    .trim()
    .split("\n")
    .map((line) =>
      call("shell", { command: line.replace("BACKGROUND ", ""), background: line.startsWith("BACKGROUND") }),
    );
  const next = inTurn(request, [...replies, { text: "Done." }]);
  if (JSON.stringify(next).includes("OVERFLOW"))
    return { status: 400, message: "This model's maximum context length is 8192 tokens." };
  return next;
}

export function tasksFiles(tasks: Record<string, Parameters<typeof taskFiles>[1]>): Record<string, string> {
  return Object.assign({}, ...Object.entries(tasks).map(([name, sketch]) => taskFiles(name, sketch)));
}

export async function storedTrials(dir: string, attempts: { task: string; trial: string }[]) {
  return Object.fromEntries(
    await Promise.all(attempts.map(async ({ task, trial }) => [task, await readTrial(storeIn(dir), trial)])),
  );
}

/** Runs each task once through the command line, and returns the stored trials by task. */
export async function trialsOf(tasks: Parameters<typeof tasksFiles>[0], settings: object, ...args: string[]) {
  const { dir } = await scriptedWorkspace(tasksFiles(tasks), obedient, { attempts: 1, ...settings });
  return storedTrials(dir, (await aheJson(dir, "eval", ...args)).attempts);
}
