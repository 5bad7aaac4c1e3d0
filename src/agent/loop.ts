import * as z from "zod";
import type {
  AssistantMessage,
  Message,
  ModelReply,
  ModelRequest,
  ToolCall,
  ToolDescription,
  ToolResult,
} from "../schema/message.ts";
import { describeIssues } from "../schema/parse.ts";

export interface Tool extends ToolDescription {
  schema: z.ZodType;
  /** Gets only input that passed `schema`. A rejection ends the agent's run. */
  run(input: unknown): Promise<ToolResult>;
}

export interface Hooks {
  /** May replace the conversation's messages. */
  beforeModel(): Promise<void>;
  afterModel(reply: AssistantMessage): Promise<AssistantMessage>;
  beforeTool(call: ToolCall): Promise<ToolCall | { block: string }>;
  afterTool(call: ToolCall, result: ToolResult): Promise<ToolResult>;
  /** A reason to go on, or undefined to finish. */
  beforeFinish(reply: AssistantMessage): Promise<string | undefined>;
}

export interface Conversation {
  messages: Message[];
}

export interface Agent {
  system: string;
  tools: Tool[];
  complete(request: ModelRequest): Promise<ModelReply>;
  hooks: Partial<Hooks>;
  /** Ends the run after a step, for agents that hand in their work through a tool. */
  isDone?(): boolean;
}

const CUT_OFF = "Your reply was cut off at the output limit. Go on, in smaller steps.";

/** The one loop of the coding agent, sub-agents, the debugger and the evolver. Returns the last reply's text. */
export async function runAgent(agent: Agent, conversation: Conversation): Promise<string> {
  const { system, hooks } = agent;
  const tools = agent.tools.map(({ name, description, parameters }) => ({ name, description, parameters }));
  for (;;) {
    await hooks.beforeModel?.();
    const { message, truncated } = await agent.complete({
      system,
      tools,
      messages: [...conversation.messages],
    });
    const reply = (await hooks.afterModel?.(message)) ?? message;
    conversation.messages.push(reply);

    for (const call of reply.calls) {
      conversation.messages.push({
        role: "tool",
        callId: call.id,
        name: call.name,
        ...(await useTool(agent, call)),
      });
    }
    if (agent.isDone?.()) return reply.text;
    if (reply.calls.length) continue;

    const reason = truncated ? CUT_OFF : await hooks.beforeFinish?.(reply);
    if (reason === undefined) return reply.text;
    conversation.messages.push({ role: "user", text: reason });
  }
}

async function useTool({ tools, hooks }: Agent, asked: ToolCall): Promise<ToolResult> {
  // Hooks are promised an object.
  if (typeof asked.input !== "object" || !asked.input || Array.isArray(asked.input)) {
    return { text: "The arguments must be one valid JSON object.", isError: true };
  }
  const call = (await hooks.beforeTool?.(asked)) ?? asked;
  if ("block" in call) return { text: call.block, isError: true };
  const result = await dispatch(tools, call);
  return (await hooks.afterTool?.(call, result)) ?? result;
}

async function dispatch(tools: Tool[], call: ToolCall): Promise<ToolResult> {
  const tool = tools.find(({ name }) => name === call.name);
  if (!tool) {
    return {
      text: `There is no tool "${call.name}". Use ${tools.map(({ name }) => name).join(", ")}.`,
      isError: true,
    };
  }
  const input = tool.schema.safeParse(call.input);
  if (!input.success) return { text: `Invalid arguments. ${describeIssues(input.error)}`, isError: true };
  return tool.run(input.data);
}

/** A tool of our own. `run` returns its answer, or `{ error }` for a fault that the model can repair. */
export function defineTool<Input>(
  name: string,
  description: string,
  schema: z.ZodType<Input>,
  run: (input: Input) => Promise<string | { error: string }>,
): Tool {
  const { $schema: _, ...parameters } = z.toJSONSchema(schema, { io: "input" });
  return {
    name,
    description,
    parameters: parameters as Tool["parameters"],
    schema,
    async run(input): Promise<ToolResult> {
      const answer = await run(input as Input);
      return typeof answer === "string"
        ? { text: answer, isError: false }
        : { text: answer.error, isError: true };
    },
  };
}
