import { createHash } from "node:crypto";
import type {
  JSONObject,
  LanguageModelV3,
  LanguageModelV3CallOptions,
  LanguageModelV3Prompt,
} from "@ai-sdk/provider";
import type { ModelSettings } from "../schema/config.ts";
import type { ModelRequest } from "../schema/message.ts";
import { postForEvents } from "./http.ts";
import { baseUrlOf } from "./keys.ts";
import { toPrompt, wellFormed } from "./prompt.ts";

export interface Provider {
  sdk: LanguageModelV3;
  callOptions(request: ModelRequest): LanguageModelV3CallOptions;
}

/** Fields that some OpenAI-compatible servers refuse, and that a call can do without. */
export const optionalFields = ["tool_choice", "stream_options", "reasoning_content"];

const thinkingBudgets = {
  none: 0,
  minimal: 1024,
  low: 2048,
  medium: 8192,
  high: 16384,
  xhigh: 24576,
  max: 24576,
};
const strictId = /^[\w-]{1,64}$/;

/** `refused` holds the optional fields that this server has turned down so far. */
export async function loadProvider(
  settings: ModelSettings,
  apiKey: string,
  refused: Set<string>,
): Promise<Provider> {
  // The SDK reads the environment for whichever of these it is not given.
  const connection = { apiKey, baseURL: baseUrlOf(settings), fetch: postForEvents };
  const { name, reasoningEffort } = settings;

  switch (settings.provider) {
    case "openai": {
      const { createOpenAI } = await import("@ai-sdk/openai");
      // The SDK drops the effort for a name that it doesn't know, such as a gateway's alias.
      const forceReasoning = reasoningEffort && reasoningEffort !== "none" ? true : undefined;
      return {
        sdk: createOpenAI(connection).responses(name),
        callOptions(request): LanguageModelV3CallOptions {
          const options = commonOptions(settings, request, strictId);
          return {
            ...options,
            // Left unsaid, the Responses API makes every optional parameter required.
            tools: options.tools?.map((tool) => ({ ...tool, strict: false })),
            providerOptions: {
              openai: { store: false, reasoningEffort, forceReasoning, promptCacheKey: cacheKey(request) },
            },
          };
        },
      };
    }
    case "anthropic": {
      const { createAnthropic } = await import("@ai-sdk/anthropic");
      const mayThink = reasoningEffort ? reasoningEffort !== "none" : /claude-(?!3|\w+-4)/.test(name);
      return {
        sdk: createAnthropic(connection)(name),
        callOptions(request): LanguageModelV3CallOptions {
          const mustCallTool = request.mustCallTool && !mayThink;
          const options = commonOptions(settings, { ...request, mustCallTool }, strictId);
          markCacheBreakpoints(options.prompt);
          return { ...options, providerOptions: { anthropic: claudeThinking(settings) } };
        },
      };
    }
    case "google": {
      const { createGoogleGenerativeAI } = await import("@ai-sdk/google");
      return {
        sdk: createGoogleGenerativeAI(connection)(name),
        callOptions: (request): LanguageModelV3CallOptions => ({
          ...commonOptions(settings, request, strictId),
          providerOptions: { google: { thinkingConfig: geminiThinking(settings) } },
        }),
      };
    }
    case "openai-compatible": {
      const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
      const accepted = (fields: object): object =>
        Object.fromEntries(Object.entries(fields).filter(([field]) => !refused.has(field)));
      const provider = createOpenAICompatible({
        ...connection,
        // The SDK files a relayed Gemini signature under this name, but sends it back only from "google".
        name: "google",
        includeUsage: true,
        transformRequestBody: (body): object =>
          refused.size ? { ...accepted(body), messages: body.messages.map(accepted) } : body,
      });
      return {
        sdk: provider(name),
        callOptions: (request): LanguageModelV3CallOptions => ({
          // Some models read their own ids, such as Kimi's "functions.shell:0".
          ...commonOptions(settings, request, /^[\w.:-]+$/),
          providerOptions: { openaiCompatible: { reasoningEffort } },
        }),
      };
    }
  }
}

function commonOptions(
  settings: ModelSettings,
  request: ModelRequest,
  idPattern: RegExp,
): LanguageModelV3CallOptions {
  const { temperature, topP, maxOutputTokens } = settings;
  return {
    prompt: toPrompt(request, idPattern),
    tools: request.tools.map(({ name, description, parameters }) => ({
      type: "function",
      name,
      description: wellFormed(description),
      inputSchema: wellFormed(parameters),
    })),
    toolChoice: request.mustCallTool && request.tools.length ? { type: "required" } : undefined,
    temperature,
    topP,
    maxOutputTokens,
  };
}

/** One key for each conversation's opening: OpenAI spreads a key that is too busy over machines with cold caches. */
function cacheKey({ system, messages }: ModelRequest): string {
  return createHash("sha256")
    .update(system)
    .update(messages[0]?.text ?? "")
    .digest("hex")
    .slice(0, 32);
}

/** After the system prompt, which trials share; where the last request ended; and where this one ends. */
function markCacheBreakpoints(prompt: LanguageModelV3Prompt): void {
  const lastReply = prompt.findLastIndex(({ role }) => role === "assistant");
  for (const message of [prompt[0], prompt[lastReply - 1], prompt.at(-1)]) {
    if (message) message.providerOptions = { anthropic: { cacheControl: { type: "ephemeral" } } };
  }
}

function claudeThinking({ name, reasoningEffort: effort }: ModelSettings): JSONObject {
  // These refuse their own earlier thinking once middleware has edited the history, unless told to drop it.
  const bindsThinking = /claude-(fable-5-[12]|(opus|sonnet)-5-5)/.test(name);
  const binding = bindsThinking ? { blockBinding: { prefixMismatchBehavior: "drop_block" } } : undefined;
  if (!effort || (effort === "none" && binding)) return { thinking: binding, effort: effort && "low" };
  if (effort === "none") return { thinking: { type: "disabled" } };

  const isAdaptive = /claude-(?!3|\w+-4(?!-[6-9]))/.test(name);
  if (!isAdaptive) return { thinking: { type: "enabled", budgetTokens: thinkingBudgets[effort] } };
  return {
    thinking: { type: "adaptive", display: "summarized", ...binding },
    effort: effort === "minimal" ? "low" : effort,
  };
}

function geminiThinking({ name, reasoningEffort: effort }: ModelSettings): JSONObject | undefined {
  if (!effort) return undefined;
  const includeThoughts = effort !== "none";
  if (/gemini-2/.test(name)) return { thinkingBudget: thinkingBudgets[effort], includeThoughts };
  const lowest = /flash/.test(name) ? "minimal" : "low";
  const highest = /gemini-4-(hydrogen|neon)/.test(name) ? "xhigh" : "high";
  const nearest: Record<string, string> = { none: lowest, minimal: lowest, xhigh: highest, max: highest };
  return { thinkingLevel: nearest[effort] ?? effort, includeThoughts };
}
