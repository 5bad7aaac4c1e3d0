import type { Tool } from "ahe";

const MAX_CHARACTERS = 30_000;

const shell: Tool<{ command: string; timeoutSec?: number; background?: boolean }> = async (input, ctx) => {
  const { command, timeoutSec, background } = input;
  const { stdout, stderr, exitCode, timedOut } = await ctx.run(command, { timeoutSec, background });
  const output = stdout + stderr;
  const shown = output.length > MAX_CHARACTERS ? `${output.slice(0, MAX_CHARACTERS)}\n[output cut]` : output;
  const status = timedOut ? "[timed out]" : `[exit code ${exitCode}]`;
  return { text: `${shown.trimEnd()}\n${status}`.replace(/^\n/, ""), isError: exitCode !== 0 };
};

export default shell;
