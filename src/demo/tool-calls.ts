import type { ChatHistoryItem } from "node-llama-cpp";
import { choicesOf, either, itemsOf, jsonRules, literal, spaced, valueGrammar } from "./grammar.ts";
import toolsPrompt from "./tools.md?raw";
import {
  type ChatRequest,
  type JsonSchema,
  type Message,
  RequestError,
  type Tool,
  type ToolCall,
} from "./wire.ts";

// Not every chat template has tool calls, so the model writes `name({"key": 1})` or `done("text")`.

export interface Reply {
  text: string;
  call?: ToolCall;
}

/**
 * The conversation in the roles that every chat template has, ending in the reply to write.
 * `tool_choice` acts through the grammar alone, so that changing it keeps the cached prefix.
 */
export function toHistory({ messages, tools }: ChatRequest): ChatHistoryItem[] {
  const isSystem = ({ role }: Message): boolean => role === "system" || role === "developer";
  const system = messages.filter(isSystem).map(({ content }) => content.trim());
  const withTools = tools.length > 0;
  if (withTools)
    system.push(toolsPrompt.trim().replace("{{tools}}", () => tools.map(describeTool).join("\n")));
  return [
    ...(system.length ? [{ type: "system" as const, text: system.join("\n") }] : []),
    ...messages.filter((message) => !isSystem(message)).map((message) => toTurn(message, withTools)),
    { type: "model", response: [] },
  ];
}

function toTurn({ role, content, tool_calls }: Message, withTools: boolean): ChatHistoryItem {
  if (role === "tool") return { type: "user", text: `Result:\n${content}` };
  if (role !== "assistant") return { type: "user", text: content };
  const calls = tool_calls?.map(({ function: call }) => `${call.name}(${spaced(call.arguments)})`) ?? [];
  if (calls.length) return { type: "model", response: [[content, ...calls].join("\n").trim()] };
  return { type: "model", response: [withTools ? `done(${JSON.stringify(content)})` : content] };
}

/** The GBNF grammar of a reply, or nothing if the reply is free text. */
export function replyGrammar({ messages, tools, tool_choice: choice }: ChatRequest): string | undefined {
  const mayAnswer = choice === "auto" || choice === "none";
  if (mayAnswer && !tools.length) return undefined;
  const allowed = tools.filter(({ name }) =>
    typeof choice === "string" ? choice !== "none" : choice.function.name === name,
  );
  const looping = loopingTools(messages);
  const others = allowed.filter(({ name }) => !looping.includes(name));
  const replies = (mayAnswer || others.length ? others : allowed).map(
    ({ name, parameters }) => `${literal(`${name}(`)} ${valueGrammar({ ...parameters, type: "object" })}`,
  );
  if (mayAnswer) replies.push('"done(" string');
  if (!replies.length) throw new RequestError(400, "invalid_request", "tool_choice needs a tool from tools.");
  return `root ::= ${either(replies)} ")"${jsonRules}`;
}

/**
 * The tools of the last steps, if those only repeated the steps before them, calls and results alike.
 * A small model never leaves such a loop by itself, so its next reply has to be something else.
 */
function loopingTools(messages: Message[]): string[] {
  const turns = messages.map(({ role, content, tool_calls }) => JSON.stringify([role, content, tool_calls]));
  const length = [2, 4, 6].find((n) => turns.slice(-n).join() === turns.slice(-2 * n, -n).join());
  if (!length) return [];
  return messages
    .slice(-length)
    .flatMap(({ tool_calls }) => tool_calls?.map((call) => call.function.name) ?? []);
}

/** Reads a complete reply that follows `replyGrammar`. */
export function parseReply(text: string): Reply {
  const open = text.indexOf("(");
  const json = text.slice(open + 1, -1);
  if (json.startsWith('"')) return { text: JSON.parse(json) };
  return { text: "", call: { name: text.slice(0, open).trim(), arguments: json } };
}

/** Optional arguments stand apart, since a small model fills in all that a signature shows. */
function describeTool({ name, description, parameters: { properties = {}, required = [] } }: Tool): string {
  const members = Object.entries(properties);
  const needed = members.filter(([key]) => required.includes(key)).map(describeMember);
  const optional = members
    .filter(([key]) => !required.includes(key))
    .map(([key, schema]) => key + noteOf(schema));
  const options = optional.length ? ` Rarely needed: ${optional.join(", ")}` : "";
  return `${name}({${needed.join(", ")}}) - ${description?.trim() ?? ""}${options}`;
}

function describeMember([key, schema]: [string, JsonSchema | boolean]): string {
  return `"${key}": ${describeType(schema)}${noteOf(schema)}`;
}

function noteOf(schema: JsonSchema | boolean): string {
  return typeof schema === "object" && schema.description ? ` (${schema.description.trim()})` : "";
}

/** Far fewer tokens than the schema, since the grammar enforces the rest. */
function describeType(schema: JsonSchema | boolean): string {
  if (typeof schema === "boolean") return "any";
  const constants = "const" in schema ? [schema.const] : schema.enum;
  if (constants) return constants.map((value) => JSON.stringify(value)).join("|");
  const choices = choicesOf(schema);
  if (choices) return choices.map(describeType).join("|");
  if (schema.type === "array") return `[${describeType(itemsOf(schema))}]`;
  if (!schema.properties) return String(schema.type ?? "any");
  return `{${Object.entries(schema.properties).map(describeMember).join(", ")}}`;
}
