import * as z from "zod";

export const Command = z.object({
  command: z.string(),
  timeoutSec: z.number().positive(),
  stdin: z.string().optional(),
  /** Return at once and leave it running. The result says where its output goes. */
  background: z.boolean().optional(),
});
export type Command = z.infer<typeof Command>;

export const CommandResult = z.object({
  stdout: z.string(),
  stderr: z.string(),
  exitCode: z.number(),
  timedOut: z.boolean(),
  /** The middle of stdout or stderr was cut, at the place marked in the text. */
  truncated: z.boolean(),
});
export type CommandResult = z.infer<typeof CommandResult>;
