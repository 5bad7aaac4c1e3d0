import { parentPort } from "node:worker_threads";
import { loadHarness } from "../agent/coding-agent.ts";
import { Isolate } from "../harness/isolate.ts";
import type { Harness } from "../harness/read.ts";
import type { Action, Answer, Start } from "../schema/journal.ts";
import { messageOf } from "../schema/parse.ts";
import { createMachine, type Machine } from "./machine.ts";

export type Job =
  | { type: "check"; harness: Harness }
  | { type: "start"; id: number; harness: Harness; start: Start }
  | { type: "answer"; id: number; answer: Answer }
  | { type: "close"; id: number };

export type Outcome = { actions: Action[] } | { error: string };

const machines = new Map<number, Machine>();

async function perform(job: Job): Promise<Action[]> {
  if (job.type === "check") {
    await loadHarness(job.harness, await Isolate.start(job.harness.code, "", 0, () => 0));
    return [];
  }
  if (job.type === "close") {
    machines.delete(job.id);
    return [];
  }
  if (job.type === "start") machines.set(job.id, await createMachine(job.harness, job.start));
  const machine = machines.get(job.id);
  if (!machine) throw new Error("Its isolate was lost when another trial's harness code had to be stopped.");
  return machine(job.type === "answer" ? job.answer : undefined);
}

// One job at a time, so that a stall is always the fault of the oldest unanswered job.
let queue = Promise.resolve();
parentPort?.on("message", (job: Job) => {
  queue = queue.then(async () => {
    const outcome: Outcome = await perform(job).then(
      (actions) => ({ actions }),
      (error) => ({ error: messageOf(error) }),
    );
    parentPort?.postMessage(JSON.stringify(outcome));
  });
});
