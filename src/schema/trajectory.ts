import type { CommandResult } from "./command.ts";
import type { Message, ToolDescription, ToolResult, Usage } from "./message.ts";

/** One model call and all that followed until the next. */
export interface Step {
  /** From 1. Citations use it. */
  number: number;
  /** "main", or the file of the sub-agent or of the component that asked a side question. */
  by: string;
  /** New or rewritten messages that the model saw at this step, other than the results shown with their calls. */
  saw: Message[];
  reasoning: string;
  text: string;
  /** `result` is what the model saw, after middleware. It is absent if the trial ended first. */
  calls: { name: string; input: unknown; result?: ToolResult }[];
  /** What ran in the sandbox, with its output before middleware. */
  commands: { by: string; command: string; result?: CommandResult }[];
  notes: { by: string; text: string }[];
  usage?: Usage;
}

export interface Trajectory {
  instruction: string;
  system: string;
  tools: ToolDescription[];
  steps: Step[];
}
