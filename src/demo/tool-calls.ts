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

// Not every chat template has tool calls, so the model writes `name({"key": 1})` or `answer("text")`.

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
  return { type: "model", response: [withTools ? `answer(${JSON.stringify(content)})` : content] };
}

/** The GBNF grammar of a reply, or nothing if the reply is free text. */
export function replyGrammar({ tools, tool_choice: choice }: ChatRequest): string | undefined {
  const mayAnswer = choice === "auto" || choice === "none";
  if (mayAnswer && !tools.length) return undefined;
  const replies = tools
    .filter(({ name }) => (typeof choice === "string" ? choice !== "none" : choice.function.name === name))
    .map(
      ({ name, parameters }) => `${literal(`${name}(`)} ${valueGrammar({ ...parameters, type: "object" })}`,
    );
  if (mayAnswer) replies.push('"answer(" string');
  if (!replies.length) throw new RequestError(400, "invalid_request", "tool_choice needs a tool from tools.");
  return `root ::= ${either(replies)} ")"${jsonRules}`;
}

/** Reads a complete reply that follows `replyGrammar`. */
export function parseReply(text: string): Reply {
  const open = text.indexOf("(");
  const json = text.slice(open + 1, -1);
  if (json.startsWith('"')) return { text: JSON.parse(json) };
  return { text: "", call: { name: text.slice(0, open).trim(), arguments: json } };
}

function describeTool({ name, description, parameters }: Tool): string {
  return `${name}(${describeType({ ...parameters, type: "object" })})${description ? ` - ${description.trim()}` : ""}`;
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
  const members = Object.entries(schema.properties).map(([key, member]) => {
    const note = typeof member === "object" && member.description ? ` (${member.description.trim()})` : "";
    return `"${key}"${schema.required?.includes(key) ? "" : "?"}: ${describeType(member)}${note}`;
  });
  return `{${members.join(", ")}}`;
}
