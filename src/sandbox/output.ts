import type { CommandResult } from "../schema/command.ts";

const half = 512 * 1024;

/** Keeps the head and the tail of a stream of any length, 1 MiB in all. */
export class CappedOutput {
  #head: Buffer[] = [];
  #tail: Buffer[] = [];
  #tailSize = 0;
  #size = 0;

  write(chunk: Buffer): this {
    const room = Math.max(0, half - this.#size);
    this.#size += chunk.length;
    if (room > 0) this.#head.push(chunk.subarray(0, room));
    if (chunk.length <= room) return this;
    this.#tail.push(chunk.subarray(room));
    this.#tailSize += chunk.length - room;
    if (this.#tailSize > 4 * half) {
      this.#tail = [Buffer.concat(this.#tail).subarray(-half)];
      this.#tailSize = half;
    }
    return this;
  }

  get truncated(): boolean {
    return this.#size > 2 * half;
  }

  get text(): string {
    const mark = this.truncated ? `\n[... ${this.#size - 2 * half} bytes cut ...]\n` : "";
    return Buffer.concat([
      ...this.#head,
      Buffer.from(mark),
      Buffer.concat(this.#tail).subarray(-half),
    ]).toString();
  }
}

/** As `timeout` reports it. */
const timeoutExitCode = 124;
export const killedExitCode = 137;

export function commandResult(
  stdout: CappedOutput,
  stderr: CappedOutput,
  end: number | "timeout",
): CommandResult {
  return {
    stdout: stdout.text,
    stderr: stderr.text,
    exitCode: end === "timeout" ? timeoutExitCode : end,
    timedOut: end === "timeout",
    truncated: stdout.truncated || stderr.truncated,
  };
}

/** The result of a command that the sandbox could not run, or not to its end. */
export function failedCommand(reason: string, exitCode = 126): CommandResult {
  return { stdout: "", stderr: `${reason}\n`, exitCode, timedOut: false, truncated: false };
}
