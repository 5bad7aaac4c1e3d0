import type { Attempt, Evaluation } from "../schema/evaluation.ts";
import type { AttemptEvidence, Citation, TaskEvidence } from "../schema/evidence.ts";
import type { Store } from "../store/store.ts";
import { readJournal, readReport, readTrial } from "../store/trials.ts";
import { trajectoryOf } from "../trajectory/from-journal.ts";

export async function loadTaskEvidence(
  store: Store,
  evaluation: Evaluation,
  task: string,
): Promise<TaskEvidence> {
  async function load({ attempt, trial: id }: Attempt): Promise<AttemptEvidence> {
    const [trial, journal] = await Promise.all([readTrial(store, id), readJournal(store, id)]);
    if (!trial) throw new Error(`Trial ${id} of ${task} is missing from ${store.folder}.`);
    return { attempt, trial, trajectory: trajectoryOf(journal) };
  }
  const attempts = await Promise.all(
    evaluation.attempts.filter((attempt) => attempt.task === task).map(load),
  );
  return { task, attempts, report: await readReport(store, evaluation.id, task) };
}

export function trialIds(attempts: AttemptEvidence[]): string[] {
  return attempts.map(({ trial }) => trial.id);
}

/** What is wrong with the first citation that points at nothing. */
export function citationFault(evidence: TaskEvidence[], citations: Citation[]): string | undefined {
  for (const { task, attempt, step } of citations) {
    const attempts = evidence.find((entry) => entry.task === task)?.attempts ?? [];
    const steps = attempts.find((entry) => entry.attempt === attempt)?.trajectory.steps.length;
    if (steps === undefined)
      return `${task} has no attempt ${attempt}. It has ${attempts.map((entry) => entry.attempt).join(", ")}.`;
    // A trial that broke before its first step is cited as step 1.
    if (step < 1 || step > Math.max(1, steps))
      return `Attempt ${attempt} of ${task} has no step ${step}. Its steps are 1 to ${Math.max(1, steps)}.`;
  }
  return undefined;
}
