import { awakeMs } from "../clock.ts";
import { type Model, ModelError } from "../models/model.ts";
import { type Sandbox, SandboxDamaged } from "../sandbox/sandbox.ts";
import type { Limits } from "../schema/config.ts";
import type { Answer, CommandCall, End, ModelCall, Request } from "../schema/journal.ts";
import { type ModelRequest, tokensOf } from "../schema/message.ts";
import { decodeDelta, withReply } from "../trajectory/deltas.ts";
import type { Doors } from "./drive.ts";

export interface LiveOptions {
  /** Absent for agents that never ask one. */
  model?: Model;
  sandbox: Sandbox;
  user?: string;
  env?: Record<string, string>;
  limits: Limits & { timeoutSec: number };
  signal: AbortSignal;
}

/**
 * The real model and sandbox, with the trial's limits enforced out of harness code's reach. The agent's clock
 * runs only while a door works for it, so queueing and backoff cost it nothing.
 */
export function liveDoors({
  model,
  sandbox,
  user,
  env,
  limits,
  signal: cancelled,
}: LiveOptions): Doors & { close(): Promise<void> } {
  const closing = new AbortController();
  const signal = AbortSignal.any([cancelled, closing.signal]);
  const limitMs = limits.timeoutSec * 1000;
  const conversations = new Map<number, ModelRequest>();
  const open = new Map<number, Promise<{ id: number; result: Answer | End }>>();
  let clock = 0;
  let steps = 0;
  let tokens = 0;

  async function askModel(call: ModelCall): Promise<Answer | End> {
    if (!model) throw new Error("This agent has no model.");
    if (++steps > limits.steps) return { type: "end", reason: "step limit" };
    if (limits.tokens && tokens >= limits.tokens) return { type: "end", reason: "token limit" };
    const sent = clock;
    const request = decodeDelta(conversations.get(call.conversation), call);
    const reply = await model.complete(request, signal, limitMs - sent);
    conversations.set(call.conversation, withReply(request, reply.message));
    tokens += tokensOf(reply.usage);
    return { type: "reply", id: call.id, at: sent + Math.round(reply.durationMs), ...reply };
  }

  async function runCommand({ id, command, stdin, background, timeoutSec }: CommandCall): Promise<Answer> {
    const sent = clock;
    const allowedSec = Math.min(timeoutSec, (limitMs - sent) / 1000);
    const began = awakeMs();
    const result = await sandbox.run(
      { command, stdin, background, timeoutSec: allowedSec, user, env },
      signal,
    );
    const durationMs = result.timedOut ? Math.ceil(allowedSec * 1000) : Math.round(awakeMs() - began);
    return { type: "output", id, at: sent + durationMs, durationMs, ...result };
  }

  async function answer(request: Request): Promise<Answer | End> {
    try {
      return await (request.type === "model" ? askModel(request) : runCommand(request));
    } catch (error) {
      if (error instanceof SandboxDamaged)
        return { type: "end", reason: "sandbox damaged", detail: error.message };
      if (!(error instanceof ModelError)) throw error;
      if (error.kind === "overflow")
        return { type: "end", reason: "context overflow", detail: error.message };
      if (error.kind === "timeLimit") return { type: "end", reason: "time limit" };
      throw error;
    }
  }

  return {
    async next(requests): Promise<Answer | End> {
      signal.throwIfAborted();
      if (clock >= limitMs) return { type: "end", reason: "time limit" };
      for (const request of requests) {
        open.set(
          request.id,
          answer(request).then((result) => ({ id: request.id, result })),
        );
      }
      const { id, result } = await Promise.race(open.values());
      open.delete(id);
      if (result.type === "end") return result;
      clock = Math.max(clock, result.at);
      return { ...result, at: clock };
    },
    /** Kills the commands that still run. */
    async close(): Promise<void> {
      closing.abort();
      await Promise.allSettled(open.values());
    },
  };
}
