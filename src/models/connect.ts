import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { ModelSettings } from "../schema/config.ts";
import type { ModelReply, ModelRequest } from "../schema/message.ts";
import { attempt } from "./attempt.ts";
import { diagnose, type Failure } from "./failure.ts";
import { HttpError } from "./http.ts";
import { baseUrlOf, findKey, type Key, needsKey } from "./keys.ts";
import { type Model, ModelError } from "./model.ts";
import { loadProvider, optionalFields } from "./providers.ts";
import { Throttle } from "./throttle.ts";

const minute = 60_000;
export const defaultPatience = {
  firstTokenMs: 15 * minute,
  nextTokenMs: 5 * minute,
  firstBackoffMs: 500,
  maxBackoffMs: 30_000,
  /** How long one call goes on failing before it gives up. */
  outageMs: 10 * minute,
};

/** Shared between roles, since they share the provider's rate limit. */
const throttles = new Map<string, Throttle>();

export async function connectModel(
  settings: ModelSettings,
  env: NodeJS.ProcessEnv = process.env,
  patience = defaultPatience,
): Promise<Model> {
  const key = checkedKey(settings, env);
  const refused = new Set<string>();
  const provider = await loadProvider(settings, key.value, refused);
  const endpoint = `${baseUrlOf(settings)} ${settings.name}`;
  const throttle = throttles.get(endpoint) ?? new Throttle();
  throttles.set(endpoint, throttle);

  /** Returns whether the error names an optional field, which later requests then leave out. */
  function dropRefusedFields(error: unknown, alreadyDropped: number): boolean {
    if (settings.provider !== "openai-compatible" || !(error instanceof HttpError)) return false;
    for (const field of optionalFields) if (error.message.includes(field)) refused.add(field);
    return refused.size > alreadyDropped;
  }

  async function complete(
    request: ModelRequest,
    signal: AbortSignal,
    timeLimitMs = Infinity,
  ): Promise<ModelReply> {
    async function tryOnce(slowDown: (pauseMs: number) => void): Promise<ModelReply | Failure> {
      const alreadyDropped = refused.size;
      try {
        const reply = await attempt(provider, request, signal, { ...patience, timeLimitMs });
        throttle.succeeded();
        return reply;
      } catch (error) {
        if (error instanceof ModelError || signal.aborted) throw error;
        const failure = diagnose(error, settings, key);
        if (failure.kind === "rateLimit" && failure.retryAfterMs <= patience.outageMs)
          slowDown(failure.retryAfterMs);
        const isMended = failure.kind === "request" && dropRefusedFields(error, alreadyDropped);
        return isMended ? { ...failure, kind: "transient" } : failure;
      }
    }

    // Any number of calls may share one signal.
    setMaxListeners(0, signal);
    let failingSince: number | undefined;
    for (let retries = 0; ; retries++) {
      const outcome = await throttle.run(tryOnce, signal, retries);
      if ("message" in outcome) return outcome;
      failingSince ??= performance.now();
      giveUpIfHopeless(outcome, failingSince, throttle.lastSuccess, patience.outageMs);
      const backoff = Math.min(patience.firstBackoffMs * 2 ** retries, patience.maxBackoffMs);
      const delay = Math.max(outcome.retryAfterMs, backoff * (0.5 + Math.random() / 2));
      await sleep(delay, undefined, { signal }).catch(() => signal.throwIfAborted());
    }
  }

  return { settings, complete };
}

function giveUpIfHopeless(
  failure: Failure,
  failingSince: number,
  lastSuccess: number,
  outageMs: number,
): void {
  const { kind, cause, advice, retryAfterMs } = failure;
  if (kind !== "transient" && kind !== "rateLimit" && kind !== "offline") {
    throw new ModelError(kind, `${cause} ${advice}`);
  }
  if (kind === "offline" && lastSuccess < 0) throw new ModelError("unavailable", `${cause} ${advice}`);
  if (retryAfterMs > outageMs) {
    const wait = Math.ceil(retryAfterMs / minute);
    throw new ModelError("unavailable", `${cause} It asks for a wait of ${wait} minutes. ${advice}`);
  }

  const now = performance.now();
  if (now - failingSince <= outageMs) return;
  const othersSucceed = now - lastSuccess < outageMs / 2;
  // A rate limit that lets other calls through will let this one through too.
  if (othersSucceed && kind === "rateLimit") return;
  throw new ModelError(
    othersSucceed ? "request" : "unavailable",
    `${cause} Retrying did not help. ${advice}`,
  );
}

function checkedKey(settings: ModelSettings, env: NodeJS.ProcessEnv): Key {
  const key = findKey(settings, env);
  const advice = `Set ${key.variable}, or run "AHE: Choose Model" in the editor.`;
  if (!key.value && needsKey(settings)) {
    throw new ModelError("unavailable", `There is no key for ${baseUrlOf(settings)}. ${advice}`);
  }
  if (/[^ -~]/.test(key.value)) {
    const problem = "holds a line break or another character that no key has";
    throw new ModelError("unavailable", `The key for ${baseUrlOf(settings)} ${problem}. ${advice}`);
  }
  return key;
}
