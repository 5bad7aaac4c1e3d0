import * as z from "zod";

export type JsonSchema = z.core.JSONSchema.JSONSchema;

const Content = z
  .union([z.string(), z.array(z.object({ type: z.literal("text"), text: z.string() }))], "must be text")
  .nullish()
  .transform((content) =>
    Array.isArray(content) ? content.map(({ text }) => text).join("\n") : (content ?? ""),
  );

const ToolCall = z.object({ name: z.string(), arguments: z.string() });
export type ToolCall = z.infer<typeof ToolCall>;

const Message = z.object({
  role: z.enum(["system", "developer", "user", "assistant", "tool"]),
  content: Content,
  tool_calls: z.array(z.object({ function: ToolCall })).nullish(),
});
export type Message = z.infer<typeof Message>;

const Tool = z.object({
  name: z.string().regex(/^[\w.-]+$/),
  description: z.string().nullish(),
  parameters: z.custom<JsonSchema>((value) => value instanceof Object).default({}),
});
export type Tool = z.infer<typeof Tool>;

/** The part of OpenAI's request that this server acts on. */
export const ChatRequest = z.object({
  messages: z.array(Message).min(1),
  tools: z.array(z.object({ function: Tool }).transform((tool) => tool.function)).default([]),
  tool_choice: z
    .union([z.enum(["auto", "required", "none"]), z.object({ function: z.object({ name: z.string() }) })])
    .default("auto"),
  temperature: z.number().min(0).max(2).nullish(),
  top_p: z.number().min(0).max(1).nullish(),
  max_tokens: z.int().positive().nullish(),
  max_completion_tokens: z.int().positive().nullish(),
  seed: z.int().nonnegative().nullish(),
  stream: z.boolean().nullish(),
});
export type ChatRequest = z.infer<typeof ChatRequest>;

export class RequestError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}
