import { posix } from "node:path";
import { parentPort, receiveMessageOnPort, workerData } from "node:worker_threads";
import { Bash, type CommandName, defineCommand, getCommandNames, type IFileSystem } from "just-bash";
import type { EmbeddedCommand, FileReply, WorkerMessage } from "./embedded-shell.ts";
import { CappedOutput, commandResult, failedCommand } from "./output.ts";

const port = parentPort as NonNullable<typeof parentPort>;
const send = (message: WorkerMessage): void => port.postMessage(message);
const answered: Int32Array = workerData;
// The interpreter hides such globals while it runs.
const { wait, store } = Atomics;

/** Blocks until the sandbox's owner answers, because one of the calls has to be synchronous. */
function callFiles(method: string, args: unknown[]): unknown {
  store(answered, 0, 0);
  send({ method, args });
  let reply: FileReply | undefined;
  while (!reply) {
    wait(answered, 0, 0);
    reply = receiveMessageOnPort(port)?.message;
  }
  if ("error" in reply) throw new Error(reply.error);
  return reply.value;
}

const methods =
  `appendFile chmod cp createExclusive exists link lstat mkdir mv readFile readFileBuffer readFileBytes
  readdir readdirWithFileTypes readlink realpath rm stat symlink utimes writeFile`.split(/\s+/);
const fs = {
  ...Object.fromEntries(
    methods.map((method) => [
      method,
      async (...args: unknown[]): Promise<unknown> => callFiles(method, args),
    ]),
  ),
  getAllPaths: () => callFiles("getAllPaths", []),
  resolvePath: (base: string, path: string): string => posix.resolve("/", base, path),
} as IFileSystem;

// sqlite3 needs a runtime that is not bundled.
const commands = getCommandNames().filter((name) => name !== "sqlite3") as CommandName[];
/** A pipeline's stages run one after another, so an endless `yes` would never reach its reader. */
const yes = defineCommand("yes", async (words) => ({
  stdout: `${words.join(" ") || "y"}\n`.repeat(100_000),
  stderr: "",
  exitCode: 0,
}));
/** Meant for those who embed the library. It would mislead an agent. */
const libraryAdvice = /command not available in browser environments\. Exclude .*/g;
const megabyte = 1024 * 1024;
const endless = Number.MAX_SAFE_INTEGER;
/** Time ends a loop, as in a real shell. */
const executionLimits = {
  maxExecutionTimeMs: 2 ** 31 - 1,
  maxCommandCount: endless,
  maxLoopIterations: endless,
  maxAwkIterations: endless,
  maxSedIterations: endless,
  maxWorkUnits: endless,
  maxStringLength: 16 * megabyte,
  maxOutputSize: 32 * megabyte,
  maxLiveBytes: 128 * megabyte,
  maxArchiveBytes: 64 * megabyte,
  maxArchiveEntryBytes: 64 * megabyte,
};

port.on("message", async ({ command, stdin, cwd, env }: EmbeddedCommand) => {
  try {
    const bash = new Bash({
      fs,
      commands,
      customCommands: [yes],
      cwd,
      env,
      executionLimits,
      processInfo: { uid: 0, gid: 0 },
    });
    const { stdout, stderr, exitCode } = await bash.exec(command, { stdin, rawScript: true });
    const capped = (text: string): CappedOutput =>
      new CappedOutput().write(Buffer.from(text.replace(libraryAdvice, "command not found")));
    send({ result: commandResult(capped(stdout), capped(stderr), exitCode) });
  } catch (error) {
    send({ result: failedCommand(`bash: ${(error as Error).message}`, 1) });
  }
});
send("ready");
