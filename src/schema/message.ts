import * as z from "zod";

/** What a provider needs to get back unchanged on later turns, such as a signature or encrypted reasoning. */
const Opaque = z.record(z.string(), z.record(z.string(), z.json())).optional();

export const ToolCall = z.object({
  id: z.string(),
  name: z.string(),
  /** The parsed arguments, or their text if the model did not write valid JSON. */
  input: z.json(),
  opaque: Opaque,
});
export type ToolCall = z.infer<typeof ToolCall>;

export const AssistantMessage = z.object({
  role: z.literal("assistant"),
  text: z.string(),
  calls: z.array(ToolCall),
  reasoning: z.array(z.object({ text: z.string(), opaque: Opaque })).optional(),
  opaque: Opaque,
});
export type AssistantMessage = z.infer<typeof AssistantMessage>;

export const ToolResult = z.object({ text: z.string(), isError: z.boolean().default(false) });
export type ToolResult = z.infer<typeof ToolResult>;

export const Message = z.discriminatedUnion("role", [
  z.object({ role: z.literal("user"), text: z.string() }),
  AssistantMessage,
  z.object({ role: z.literal("tool"), callId: z.string(), name: z.string(), ...ToolResult.shape }),
]);
export type Message = z.infer<typeof Message>;

export const ToolDescription = z.object({
  name: z.string(),
  description: z.string(),
  /** JSON Schema of an object. */
  parameters: z.record(z.string(), z.json()),
});
export type ToolDescription = z.infer<typeof ToolDescription>;

export interface ModelRequest {
  system: string;
  tools: ToolDescription[];
  messages: Message[];
  /** The reply should be a tool call. Only a wish: some providers refuse to be forced. */
  mustCallTool?: boolean;
}

/** `input` includes the cached and cache-written tokens, and `output` the reasoning. */
export const Usage = z.object({
  input: z.number(),
  output: z.number(),
  cacheRead: z.number(),
  cacheWrite: z.number(),
});
export type Usage = z.infer<typeof Usage>;

export const ModelReply = z.object({
  message: AssistantMessage,
  usage: Usage,
  /** The reply was cut off at the output limit. */
  truncated: z.boolean(),
  /** How long the successful attempt took, without queueing and backoff. */
  durationMs: z.number(),
});
export type ModelReply = z.infer<typeof ModelReply>;

export function totalUsage(usages: Usage[]): Usage {
  const sum = (key: keyof Usage): number => usages.reduce((total, usage) => total + usage[key], 0);
  return {
    input: sum("input"),
    output: sum("output"),
    cacheRead: sum("cacheRead"),
    cacheWrite: sum("cacheWrite"),
  };
}

export function tokensOf(usage: Usage): number {
  return usage.input + usage.output;
}
