import type { Status } from "../rounds/status.ts";
import type { Evaluation } from "../schema/evaluation.ts";
import type { RoundPage, TaskRow } from "../schema/page.ts";
import type { Round } from "../schema/round.ts";
import { count } from "../schema/text.ts";
import { type Activity, ROUND_TITLE } from "../store/activity.ts";
import { byTask, tally } from "../verdict/score.ts";

const ORDER: TaskRow["state"][] = ["failing", "flaky", "running", "waiting", "not run", "passing", "error"];

export function activityText({ phase, done, total }: Activity): string {
  return total ? `${phase} ${done}/${total}` : phase;
}

/** The engine may be busy with an evaluation of its own while an interrupted round waits. */
export function activityOf(round: Round, { activity }: Status): Activity | undefined {
  return !round.finishedAt && activity?.title === ROUND_TITLE ? activity : undefined;
}

export function progressOf(round: Round, status: Status): string | undefined {
  if (round.finishedAt) return undefined;
  const activity = activityOf(round, status);
  return activity ? activityText(activity) : "Stopped, can resume";
}

export function verdictsOf(round: Round, { changes }: Status): RoundPage["verdicts"] {
  return (round.verdicts ?? []).map((verdict) => ({
    ...verdict,
    title: changes.find(({ id }) => id === verdict.id)?.contract.title ?? "",
  }));
}

/** Failing tasks first. An error counts as neither a pass nor a failure. */
export function taskRows(evaluation: Evaluation | undefined, isRunning: boolean): TaskRow[] {
  if (!evaluation) return [];
  const [ended, begun] = [byTask(evaluation.attempts), byTask(evaluation.unfinished)];
  const rows = evaluation.plan.tasks.map(({ name, attempts: planned }): TaskRow => {
    const attempts = ended.get(name) ?? [];
    const { passes, trials, errors } = tally(attempts);
    const left = planned - attempts.length;
    const rest = isRunning ? (begun.has(name) ? "running" : "waiting") : "not run";
    const summary = [
      trials && `${passes} of ${trials} passed`,
      errors && count(errors, "error"),
      left && (attempts.length ? `${left} ${isRunning ? "to go" : rest}` : rest),
    ];
    let state: TaskRow["state"] = trials ? "passing" : "error";
    if (passes < trials) state = passes ? "flaky" : "failing";
    else if (left) state = rest;
    return { task: name, state, summary: summary.filter(Boolean).join(", "), attempts };
  });
  return rows.sort((a, b) => ORDER.indexOf(a.state) - ORDER.indexOf(b.state));
}
