import * as z from "zod";
import type { Model } from "../models/model.ts";
import type { ModelReply, ToolCall, ToolResult } from "../schema/message.ts";
import { oneLine } from "../schema/text.ts";
import { defineTool, runAgent, type Tool } from "./loop.ts";

const PAGE_CHARACTERS = 8000;
const MAX_MATCHES = 40;
/** A model that can't repair its faults would else be paid for every step that it has left. */
const MAX_FAULTY_STEPS = 6;

export interface Analyst {
  system: string;
  prompt: string;
  tools: Tool[];
  maxSteps: number;
  /** The tool that hands in the work. */
  finalTool: string;
  isDone(): boolean;
  onResult?(call: ToolCall, result: ToolResult): void;
}

/** Runs the debugger or the evolver until it has handed in its work. Rejects if it runs out of steps first. */
export async function runAnalyst(analyst: Analyst, model: Model, signal: AbortSignal): Promise<void> {
  const { system, tools, maxSteps, finalTool, isDone } = analyst;
  const conversation: Parameters<typeof runAgent>[1] = { messages: [{ role: "user", text: analyst.prompt }] };
  let steps = 0;
  let lastGoodStep = 0;
  let lastFault = "It called no tool.";
  await runAgent(
    {
      system,
      tools,
      isDone,
      complete: (request): Promise<ModelReply> => model.complete({ ...request, mustCallTool: true }, signal),
      hooks: {
        async beforeModel(): Promise<void> {
          if (steps - lastGoodStep === MAX_FAULTY_STEPS) {
            throw new Error(`${MAX_FAULTY_STEPS} steps in a row went wrong. ${oneLine(lastFault, 300)}`);
          }
          const left = maxSteps - steps++;
          if (!left) throw new Error(`it did not finish within ${maxSteps} steps`);
          if (left === 3)
            conversation.messages.push({
              role: "user",
              text: `You have 3 steps left. Hand in your work, ending with ${finalTool}.`,
            });
        },
        async afterTool(call, result): Promise<ToolResult> {
          if (result.isError) lastFault = result.text;
          else lastGoodStep = steps;
          analyst.onResult?.(call, result);
          return result;
        },
        beforeFinish: async () => `Go on with your tools, and end by calling ${finalTool}.`,
      },
    },
    conversation,
  );
}

/** Tools to read and search a set of texts by path. They reach nothing else. */
export function readingTools(documents: () => ReadonlyMap<string, string>): Tool[] {
  const below = (folder: string): [string, string][] => {
    const prefix = folder.replace(/^\.?\/|^\.$/, "").replace(/([^/])$/, "$1/");
    return [...documents()].filter(([path]) => `${path}/`.startsWith(prefix));
  };

  const read = defineTool(
    "read",
    "Read a file, or list a folder.",
    z.object({ path: z.string(), page: z.int().min(1).optional() }),
    async ({ path, page = 1 }) => {
      const depth = path.split("/").filter((part) => part && part !== ".").length;
      const listing = new Set(below(path).map(([file]) => file.split("/", depth + 1).join("/")));
      if (!listing.size) return { error: `There is no ${path}. Read "." to list what there is.` };
      const text = documents().get(path.replace(/^\.?\//, "")) ?? [...listing].join("\n");
      const pages = Math.ceil(text.length / PAGE_CHARACTERS);
      const part = text.slice((page - 1) * PAGE_CHARACTERS, page * PAGE_CHARACTERS);
      return pages > 1 ? `${part}\n[page ${page} of ${pages}]` : part || "[empty]";
    },
  );

  const search = defineTool(
    "search",
    "Find the lines that hold a text, in any letter case.",
    z.object({ text: z.string().min(1), folder: z.string().optional() }),
    async ({ text, folder = "" }) => {
      const wanted = text.toLowerCase();
      const matches = below(folder).flatMap(([path, content]) =>
        content.split("\n").flatMap((line) => {
          const at = line.toLowerCase().indexOf(wanted);
          return at < 0 ? [] : `${path}: ${oneLine(line.slice(Math.max(0, at - 80), at + 120), 200)}`;
        }),
      );
      const more = matches.length > MAX_MATCHES ? [`[${matches.length - MAX_MATCHES} more]`] : [];
      return [...matches.slice(0, MAX_MATCHES), ...more].join("\n") || "No line holds that text.";
    },
  );
  return [read, search];
}
