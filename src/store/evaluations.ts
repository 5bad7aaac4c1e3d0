import { join } from "node:path";
import { type Attempt, type Evaluation, EvaluationEvent } from "../schema/evaluation.ts";
import { type Log, numberedFiles, openLog, readLog } from "./files.ts";
import { readRounds } from "./rounds.ts";
import type { Store } from "./store.ts";

export const evaluationPath = (store: Store, id: string): string =>
  join(store.folder, "evaluations", `${id}.jsonl`);

export function openEvaluationLog(store: Store, id: string): Promise<Log<EvaluationEvent>> {
  return openLog(evaluationPath(store, id));
}

export async function readEvaluation(store: Store, id: string): Promise<Evaluation | undefined> {
  const [first, ...events] = await readLog(evaluationPath(store, id), EvaluationEvent);
  if (first?.type !== "plan") return undefined;
  const latest = new Map<string, EvaluationEvent>();
  for (const event of events) if (event.type !== "plan") latest.set(`${event.attempt} ${event.task}`, event);

  const evaluation: Evaluation = {
    id,
    startedAt: first.startedAt,
    plan: first.plan,
    attempts: [],
    unfinished: [],
  };
  for (const task of first.plan.tasks) {
    for (let attempt = 1; attempt <= task.attempts; attempt++) {
      const event = latest.get(`${attempt} ${task.name}`);
      if (event?.type === "began") evaluation.unfinished.push(event);
      if (event?.type === "ended") evaluation.attempts.push(event satisfies Attempt);
    }
  }
  return evaluation;
}

/** The evaluations that were run on their own, outside any round, are "eval-1", "eval-2" and so on. */
function listEvals(store: Store): Promise<number[]> {
  return numberedFiles(join(store.folder, "evaluations"), /^eval-(\d+)\.jsonl$/);
}

export async function nextEvalId(store: Store): Promise<string> {
  return `eval-${((await listEvals(store)).at(-1) ?? 0) + 1}`;
}

const RECENT = 5;

/** The last few evaluations of their own and of rounds, newest first. Those for verdicts are not among them. */
export async function recentEvaluations(store: Store): Promise<Evaluation[]> {
  const [evals, rounds] = await Promise.all([listEvals(store), readRounds(store)]);
  const ids = [
    ...evals.slice(-RECENT).map((number) => `eval-${number}`),
    ...rounds.slice(-RECENT).map((round) => round.evaluation),
  ];
  const evaluations = await Promise.all(ids.map((id) => readEvaluation(store, id)));
  return evaluations
    .filter((evaluation) => evaluation !== undefined)
    .sort((a, b) => b.startedAt.localeCompare(a.startedAt));
}
