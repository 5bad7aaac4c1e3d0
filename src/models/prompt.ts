/// <reference lib="es2024.string" />
import type { JSONValue, LanguageModelV3Message, LanguageModelV3ToolResultPart } from "@ai-sdk/provider";
import type { AssistantMessage, Message, ModelRequest, ToolCall } from "../schema/message.ts";

type Content<Role> = Extract<LanguageModelV3Message, { role: Role }>["content"];
type Answer = Exclude<Message, AssistantMessage>;

/** An assistant message, absent in the first turn, and all that follows it up to the next. */
interface Turn {
  assistant?: AssistantMessage;
  answers: Answer[];
}

/**
 * Models and middleware can leave any history. This gives it the form that every provider accepts:
 * the user speaks first and last, sides alternate, no text is blank, and one result follows each call.
 */
export function toPrompt({ system, messages }: ModelRequest, idPattern: RegExp): LanguageModelV3Message[] {
  const prompt: LanguageModelV3Message[] = [];
  if (system.trim()) prompt.push({ role: "system", content: system.toWellFormed() });
  const usedIds = new Set<string>();

  for (const { assistant, answers } of turnsOf(messages)) {
    const calls: ToolCall[] = [];
    const results: LanguageModelV3ToolResultPart[] = [];
    for (const original of assistant?.calls ?? []) {
      const call = acceptableCall(original, idPattern, usedIds);
      calls.push(call);
      results.push(resultPart(call, takeResult(answers, original.id)));
    }
    if (assistant) prompt.push({ role: "assistant", content: assistantParts({ ...assistant, calls }) });
    if (results.length) prompt.push({ role: "tool", content: results });

    const text = answers
      .map((answer) => (answer.role === "tool" ? `Result of ${answer.name}:\n${answer.text}` : answer.text))
      .filter((text) => text.trim())
      .join("\n\n");
    if (text || !results.length)
      prompt.push({ role: "user", content: [{ type: "text", text: filled(text) }] });
  }
  return prompt;
}

/** Replaces halves of surrogate pairs, which cutting a text leaves behind and providers refuse. */
export function wellFormed<T extends JSONValue>(value: T): T;
export function wellFormed(value: JSONValue): JSONValue {
  if (typeof value === "string") return value.toWellFormed();
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(wellFormed);
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key.toWellFormed(), item && wellFormed(item)]),
  );
}

function turnsOf(messages: Message[]): Turn[] {
  const turns: Turn[] = [{ answers: [] }];
  for (const message of messages) {
    if (message.role === "assistant") turns.push({ assistant: message, answers: [] });
    else turns.at(-1)?.answers.push(message);
  }
  return turns;
}

function takeResult(answers: Answer[], callId: string): Answer | undefined {
  const index = answers.findIndex((answer) => answer.role === "tool" && answer.callId === callId);
  return index < 0 ? undefined : answers.splice(index, 1)[0];
}

function acceptableCall(
  { id, name, input, opaque }: ToolCall,
  idPattern: RegExp,
  usedIds: Set<string>,
): ToolCall {
  for (let n = usedIds.size; usedIds.has(id) || !idPattern.test(id); n++) id = `call_${n}`;
  usedIds.add(id);
  const isObject = typeof input === "object" && input !== null && !Array.isArray(input);
  return {
    id,
    name: name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed",
    input: wellFormed(isObject ? input : { invalid_arguments: input }),
    opaque,
  };
}

function resultPart(call: ToolCall, result: Answer | undefined): LanguageModelV3ToolResultPart {
  const isError = result?.role !== "tool" || result.isError;
  return {
    type: "tool-result",
    toolCallId: call.id,
    toolName: call.name,
    output: { type: isError ? "error-text" : "text", value: filled(result?.text ?? "(no result)") },
  };
}

function assistantParts({ text, calls, reasoning = [], opaque }: AssistantMessage): Content<"assistant"> {
  const parts: Content<"assistant"> = calls.map((call) => ({
    type: "tool-call",
    toolCallId: call.id,
    toolName: call.name,
    input: call.input,
    providerOptions: call.opaque,
  }));
  if (text.trim() || !calls.length)
    parts.unshift({ type: "text", text: filled(text), providerOptions: opaque });
  for (const [index, item] of reasoning.entries()) {
    const position = index + Number(item.opaque?.ahe?.partsBefore ?? 0);
    parts.splice(position, 0, {
      type: "reasoning",
      text: item.text.toWellFormed(),
      providerOptions: item.opaque,
    });
  }
  return parts;
}

function filled(text: string): string {
  return text.trim() ? text.toWellFormed() : "(empty)";
}
