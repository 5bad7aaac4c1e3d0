import type { LanguageModelV3StreamPart } from "@ai-sdk/provider";
import { awakeMs } from "../clock.ts";
import type { ModelReply, ModelRequest } from "../schema/message.ts";
import { ModelError } from "./model.ts";
import type { Provider } from "./providers.ts";
import { readReply } from "./reply.ts";

export interface SilenceLimits {
  /** While the model reads the prompt or reasons unseen. */
  firstTokenMs: number;
  nextTokenMs: number;
}

/**
 * One try at a reply. Only a token that arrives late ends it as `timeLimit`: until one does,
 * a slow model can't be told from a dead stream, and a dead stream is not the agent's fault.
 */
export async function attempt(
  provider: Provider,
  request: ModelRequest,
  signal: AbortSignal,
  limits: SilenceLimits & { timeLimitMs: number },
): Promise<ModelReply> {
  signal.throwIfAborted();
  const started = awakeMs();
  const connection = new AbortController();
  const cancel = (): void => connection.abort(signal.reason);
  let silence: NodeJS.Timeout | undefined;

  function allowSilence(ms: number): void {
    clearTimeout(silence);
    silence = setTimeout(() => connection.abort(new Error(`it was silent for ${ms / 1000} s`)), ms);
  }

  function onPart(part: LanguageModelV3StreamPart): void {
    const isToken = "delta" in part && part.delta !== "";
    allowSilence(isToken && part.type !== "reasoning-delta" ? limits.nextTokenMs : limits.firstTokenMs);
    if ((isToken || part.type === "tool-call") && awakeMs() - started > limits.timeLimitMs) {
      throw new ModelError("timeLimit", "The model was still answering when the time limit ran out.");
    }
  }

  signal.addEventListener("abort", cancel);
  allowSilence(limits.firstTokenMs);
  try {
    const options = { ...provider.callOptions(request), abortSignal: connection.signal };
    const { stream } = await provider.sdk.doStream(options);
    const reply = await readReply(request, stream, onPart);
    return { ...reply, durationMs: Math.round(awakeMs() - started) };
  } catch (error) {
    // Hanging up stops the server from generating, and billing, the rest.
    connection.abort(error);
    throw connection.signal.reason;
  } finally {
    clearTimeout(silence);
    signal.removeEventListener("abort", cancel);
  }
}
