import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { installedPath } from "../installation.ts";
import type { Command, CommandResult } from "../schema/command.ts";
import type { EmbeddedFiles } from "./embedded-files.ts";
import { CappedOutput, commandResult, failedCommand, killedExitCode } from "./output.ts";
import { unlessAborted, within } from "./waiting.ts";

export type EmbeddedCommand = Command & { cwd: string; env: Record<string, string> };
export type WorkerMessage = "ready" | { method: string; args: unknown[] } | { result: CommandResult };
export type FileReply = { value: unknown } | { error: string };

const heapMb = 512;
/** The interpreter stops itself between statements and keeps the output. One long statement has to be killed. */
const graceSec = 0.5;
const maxIdle = 8;

/** Workers keep nothing between commands, so any of them serves any sandbox. */
const idle: Interpreter[] = [];
interface Interpreter {
  worker: Worker;
  answered: Int32Array;
  ready: Promise<unknown>;
}

function startInterpreter(): Interpreter {
  const answered = new Int32Array(new SharedArrayBuffer(4));
  const worker = new Worker(installedPath("dist", "embedded-worker.js"), {
    env: {},
    execArgv: [],
    workerData: answered,
    resourceLimits: { maxOldGenerationSizeMb: heapMb },
  });
  // A worker can also fail between commands, or while it is being killed.
  worker.on("error", () => {});
  return { worker, answered, ready: once(worker, "message") };
}

function serve({ worker, answered }: Interpreter, files: EmbeddedFiles): Promise<CommandResult> {
  return new Promise((resolve, reject) => {
    worker.once("error", reject).on("message", async (message: Exclude<WorkerMessage, "ready">) => {
      if ("result" in message) {
        worker.off("error", reject);
        return resolve(message.result);
      }
      const reply: FileReply = await files.call(message.method, message.args).then(
        (value) => ({ value }),
        (error: Error) => ({ error: error.message }),
      );
      worker.postMessage(reply);
      Atomics.store(answered, 0, 1);
      Atomics.notify(answered, 0);
    });
  });
}

/** Interprets one command in a worker, which is killed if it overruns its time or memory. */
export async function runEmbedded(
  files: EmbeddedFiles,
  command: EmbeddedCommand,
  signal: AbortSignal,
): Promise<CommandResult> {
  signal.throwIfAborted();
  const interpreter = idle.pop() ?? startInterpreter();
  const { worker } = interpreter;
  let result: CommandResult | undefined;
  try {
    worker.ref();
    await unlessAborted(interpreter.ready, signal);
    worker.postMessage(command);
    result = await within(command.timeoutSec + graceSec, unlessAborted(serve(interpreter, files), signal));
    return result ?? commandResult(new CappedOutput(), new CappedOutput(), "timeout");
  } catch (error) {
    if (signal.aborted || (error as NodeJS.ErrnoException).code !== "ERR_WORKER_OUT_OF_MEMORY") throw error;
    return failedCommand(
      `Killed: the embedded sandbox gives a command ${heapMb} MB of memory.`,
      killedExitCode,
    );
  } finally {
    worker.removeAllListeners("message").unref();
    if (result && !result.timedOut && idle.length < maxIdle) idle.push(interpreter);
    else void worker.terminate();
  }
}
