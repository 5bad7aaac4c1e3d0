import { Worker } from "node:worker_threads";
import { installedPath } from "../installation.ts";
import type { Action } from "../schema/journal.ts";
import type { Job, Outcome } from "./agent-worker.ts";

/** The isolate interrupts loops by itself. This is for one built-in call that goes on and on. */
const STALL_SECONDS = 10;

interface Pending {
  job: Job;
  settle(outcome: Outcome): void;
}

let worker: Worker | undefined;
let watchdog: NodeJS.Timeout | undefined;
const pending: Pending[] = [];

/** All agents share one thread, which has no environment and so no keys. Start it early: it takes a moment. */
export function agentThread(): Worker {
  if (worker) return worker;
  const started = new Worker(installedPath("dist", "agent-worker.js"), { env: {}, execArgv: [] });
  started.on("message", (outcome: string) => started === worker && settleOldest(JSON.parse(outcome)));
  started.on("error", (error) => started === worker && restart({ error: error.message }));
  started.unref();
  worker = started;
  return started;
}

export function inAgentThread(job: Job): Promise<Action[]> {
  return new Promise((resolve, reject) => {
    pending.push({
      job,
      settle: (outcome) => ("error" in outcome ? reject(new Error(outcome.error)) : resolve(outcome.actions)),
    });
    agentThread().postMessage(job);
    if (pending.length === 1) watch();
  });
}

function settleOldest(outcome: Outcome): void {
  pending.shift()?.settle(outcome);
  watch();
}

/** Counts ticks and not time, so that a laptop's sleep isn't taken for a stall. */
function watch(): void {
  clearInterval(watchdog);
  if (!pending.length) return;
  let seconds = 0;
  watchdog = setInterval(() => {
    if (++seconds < STALL_SECONDS) return;
    const detail = `Harness code ran for ${STALL_SECONDS} s without a pause. Is there an endless loop?`;
    restart({ actions: [{ type: "end", reason: "harness crash", detail }] });
  }, 1000);
}

function restart(forOldest: Outcome): void {
  void worker?.terminate();
  worker = undefined;
  settleOldest(forOldest);
  for (const { job } of pending) agentThread().postMessage(job);
}
