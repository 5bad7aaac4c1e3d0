import { randomInt } from "node:crypto";
import { availableParallelism } from "node:os";
import {
  getLlama,
  JinjaTemplateChatWrapper,
  LlamaGrammarEvaluationState,
  LlamaLogLevel,
  type Token,
  TokenBias,
} from "node-llama-cpp";
import PQueue from "p-queue";
import { messageOf } from "../schema/parse.ts";
import { closingBias, shouldClose } from "./pacing.ts";
import { parseReply, type Reply, replyGrammar, toHistory } from "./tool-calls.ts";
import { type ChatRequest, RequestError } from "./wire.ts";

export interface Completion extends Reply {
  /** The token limit came before the end of the reply. */
  cutOff: boolean;
  tokens: { prompt: number; cached: number; reply: number };
}

/** Waits for its turn, then writes the reply. `onText` gets the reply's text in pieces. */
export type Generate = (signal: AbortSignal, onText: (text: string) => void) => Promise<Completion>;

export interface LoadedModel {
  /** Rejects at once if the request can't be served. */
  prepare(request: ChatRequest): Promise<Generate>;
  close(): Promise<void>;
}

const defaults = { temperature: 0.4, topP: 0.95, maxTokens: 512 };
const maxContext = 32_768;
const bytesPerThread = 50_000_000;
/** A long prompt is read in pieces of this size, so that a dropped connection soon stops the work. */
const promptBatch = 256;

export async function loadModel(path: string): Promise<LoadedModel> {
  const llama = await getLlama({ build: "never", logLevel: LlamaLogLevel.error });
  const model = await llama.loadModel({ modelPath: path }).catch((error) => {
    throw new Error(`${path} could not be loaded as a GGUF model: ${messageOf(error)}`, { cause: error });
  });
  const template = model.fileInfo.metadata.tokenizer.chat_template;
  if (!template) throw new Error(`${path} has no chat template. Use an instruct or chat model.`);
  const chat = new JinjaTemplateChatWrapper({ template, tokenizer: model.tokenizer, reasoning: false });
  // Threads spin while they wait for one another, so each needs a core and enough work.
  const threads = Math.min(
    llama.cpuMathCores,
    availableParallelism(),
    Math.ceil(model.size / bytesPerThread),
  );
  const context = await model.createContext({ contextSize: { max: maxContext }, threads });
  const sequence = context.getSequence();
  const closing = closingBias(model);
  const neutral = TokenBias.for(model);
  const queue = new PQueue({ concurrency: 1 });

  /** Evaluates all of the prompt but its last token. Gives the number of tokens that were there already. */
  async function readPrompt(prompt: Token[], signal: AbortSignal): Promise<number> {
    const start = prompt.slice(0, -1);
    await sequence.adaptStateToTokens(start, false);
    const cached = sequence.nextTokenIndex;
    for (let at = cached; at < start.length; at += promptBatch) {
      await sequence.evaluateWithoutGeneratingNewTokens(start.slice(at, at + promptBatch));
      signal.throwIfAborted();
    }
    return cached;
  }

  async function prepare(request: ChatRequest): Promise<Generate> {
    const { contextText } = chat.generateContextState({ chatHistory: toHistory(request) });
    const prompt = contextText.tokenize(model.tokenizer);
    const wanted = request.max_completion_tokens ?? request.max_tokens ?? defaults.maxTokens;
    const room = Math.min(context.contextSize, model.trainContextSize) - prompt.length - 1;
    if (room < Math.min(wanted, defaults.maxTokens / 4)) {
      const message = `This model's maximum context length is ${context.contextSize} tokens. The messages take ${prompt.length} tokens, which leaves no room for a reply.`;
      throw new RequestError(400, "context_length_exceeded", message);
    }
    const budget = Math.min(wanted, room);
    const rules = replyGrammar(request);
    const grammar = rules ? await llama.createGrammar({ grammar: rules }) : undefined;

    const generate: Generate = async (signal, onText) => {
      signal.throwIfAborted();
      const cached = await readPrompt(prompt, signal);
      const reply: Token[] = [];
      const pieces: string[] = [];
      let text = "";
      for await (const token of sequence.evaluate(prompt.slice(-1), {
        temperature: request.temperature ?? defaults.temperature,
        topP: request.top_p ?? defaults.topP,
        seed: request.seed ?? randomInt(2 ** 31),
        grammarEvaluationState: grammar && new LlamaGrammarEvaluationState({ model, grammar }),
        tokenBias: () => (grammar && shouldClose(pieces, budget) ? closing : neutral),
      })) {
        signal.throwIfAborted();
        reply.push(token);
        // A token may end in the middle of a character.
        const piece = model
          .detokenize(reply)
          .replace(/\uFFFD+$/, "")
          .slice(text.length);
        pieces.push(piece);
        text += piece;
        if (!grammar && piece) onText(piece);
        if (reply.length === budget) break;
      }
      const cutOff = reply.length === budget;
      const tokens = { prompt: prompt.length, cached, reply: reply.length };
      if (!grammar) return { text, cutOff, tokens };
      const parsed = cutOff ? { text: "" } : parseReply(text);
      if (parsed.text) onText(parsed.text);
      return { ...parsed, cutOff, tokens };
    };
    return (signal, onText) => queue.add(() => generate(signal, onText));
  }

  return {
    prepare,
    async close(): Promise<void> {
      await queue.onIdle();
      await model.dispose();
    },
  };
}
