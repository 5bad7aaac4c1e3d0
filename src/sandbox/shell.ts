import { randomBytes } from "node:crypto";
import type { CommandResult } from "../schema/command.ts";
import type { ExecStream } from "./container.ts";
import { Frame } from "./frame.ts";
import { commandResult, killedExitCode } from "./output.ts";
import { quote } from "./quote.ts";
import type { RunOptions } from "./sandbox.ts";
import script from "./shell.sh?raw";
import { unlessAborted, within } from "./waiting.ts";

/** How long a killed command's output may take to end, before the shell is given up. */
const killGraceSec = 5;

export interface ShellRequest extends RunOptions {
  workdir: string;
  /** Where a background command's output goes. */
  log?: string;
}

export type ShellAnswer =
  | { state: "finished"; result: CommandResult }
  /** The shell ended or hung while the command ran. */
  | { state: "lost"; result: CommandResult }
  | { state: "not-begun"; reason: string };

/** A bash that stays open in a container and runs one command at a time, as shell.sh describes. */
export class Shell {
  #stream: ExecStream;
  #listen?: (stream: "stdout" | "stderr", chunk: Buffer) => void;
  #onClose?: () => void;
  #open = true;

  constructor(stream: ExecStream) {
    this.#stream = stream;
    for (const name of ["stdout", "stderr"] as const)
      stream[name].on("data", (chunk) => this.#listen?.(name, chunk));
    stream.stdout.on("close", () => {
      this.#open = false;
      this.#onClose?.();
    });
    stream.stdin.write(script);
  }

  /** The signal kills the command, and the answer still follows. */
  async run(request: ShellRequest, signal: AbortSignal): Promise<ShellAnswer> {
    // Only the shell knows the mark, so no output can pass for the end of a result.
    const mark = randomBytes(16).toString("hex");
    const frames = { stdout: new Frame(mark), stderr: new Frame(mark) };
    const { stdout, stderr } = frames;
    const finished = (): boolean => stdout.status !== undefined && stderr.status !== undefined;
    const ended = new Promise<true>((resolve) => {
      this.#onClose = (): void => resolve(true);
      this.#listen = (name, chunk): void => {
        frames[name].write(chunk);
        if (finished()) resolve(true);
      };
      if (!this.#open) resolve(true);
    });
    this.#stream.stdin.write(encode(mark, request));

    const inTime = await within(request.timeoutSec, unlessAborted(ended, signal)).catch(() => false);
    if (!inTime) {
      this.#stream.stdin.write(": kill\n");
      await within(killGraceSec, ended);
    }
    this.#listen = this.#onClose = undefined;
    const result = (status: number): CommandResult =>
      commandResult(stdout.output, stderr.output, inTime ? status : "timeout");
    if (finished()) {
      this.#stream.stdin.write(":\n");
      return { state: "finished", result: result(stdout.status ?? killedExitCode) };
    }
    this.close();
    stdout.flush();
    stderr.flush();
    if (stdout.begun) return { state: "lost", result: result(killedExitCode) };
    return { state: "not-begun", reason: (stdout.before.text + stderr.before.text).trim().slice(-1000) };
  }

  close(): void {
    this.#stream.close();
  }
}

function encode(mark: string, { workdir, env = {}, command, stdin = "", log = "" }: ShellRequest): Buffer {
  const exports = Object.entries(env).map(([name, value]) => `export -- ${quote(`${name}=${value}`)}\n`);
  const payload = [workdir, exports.join(""), command, stdin].map((part) => Buffer.from(part));
  const call = `ahe_run ${mark} ${quote(log)} ${payload.map((part) => part.length).join(" ")}\n`;
  return Buffer.concat([Buffer.from(call), ...payload]);
}
