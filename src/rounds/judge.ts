import { without } from "../evolve/separate.ts";
import { changedFiles } from "../git/trees.ts";
import { type Change, withDependents } from "../schema/change.ts";
import type { Attempt } from "../schema/evaluation.ts";
import type { TaskComparison, Verdict } from "../schema/round.ts";
import { count } from "../schema/text.ts";
import { readEvaluation } from "../store/evaluations.ts";
import { shortHash } from "../store/store.ts";
import { readJournal } from "../store/trials.ts";
import { replay } from "../trial/replay.ts";
import { decide, FEWEST_PAIRS } from "../verdict/decide.ts";
import { byTask, tally } from "../verdict/score.ts";
import { harnessAt } from "./engine.ts";
import type { RoundInProgress } from "./round-in-progress.ts";
import { planFor, runPlan } from "./run-plan.ts";
import { changeStatuses } from "./status.ts";

/** Gives a verdict to each change in the harness that has none, and proposes a rollback for the refuted. */
export async function judge(now: RoundInProgress): Promise<void> {
  const { round, earlier } = now;
  const { repo } = now.engine.workspace;
  const present = (await changeStatuses(now.engine.workspace, earlier)).filter(
    ({ state, verdict, rollsBack }) => state !== "rejected" && !verdict && !rollsBack,
  );

  const verdicts: Verdict[] = [];
  const rollbacks: Change[] = [];
  for (const change of present) {
    const group = withDependents(change, present);
    const verdict = await verdictOn(now, change, group);
    if (!verdict) continue;
    verdicts.push(verdict);

    // A change that is still pending needs no rollback: rejecting it is one.
    if (verdict.verdict !== "refuted" || change.state !== "accepted") continue;
    const base = rollbacks.at(-1)?.result ?? round.harness;
    const result = await without(repo, base, group);
    if (!result || result === base) continue;
    rollbacks.push({
      id: `${round.number}.${rollbacks.length + 1}`,
      base,
      result,
      files: await changedFiles(repo, { base, result }),
      dependsOn: [],
      rollsBack: change.id,
      contract: {
        title: `Roll back "${change.contract.title}"`,
        evidence: [],
        rootCause: `Change ${change.id} was refuted. ${verdict.reason}`,
        fix: `Takes out the lines of ${group.map(({ id }) => id).join(" and ")}.`,
        predictedFixes: [],
        atRisk: [],
      },
    });
  }
  Object.assign(round, { verdicts, changes: rollbacks });
  await now.save();
}

/** `group` is the change and those that build on it, which can only be taken out together. */
async function verdictOn(
  now: RoundInProgress,
  change: Change,
  group: Change[],
): Promise<Verdict | undefined> {
  const { engine, round, evaluation } = now;
  const untested = { id: change.id, predicted: [], atRisk: [] };
  const baseline = await without(engine.workspace.repo, round.harness, group);
  if (baseline === round.harness) return undefined;
  if (!baseline) {
    return {
      ...untested,
      verdict: "undecided",
      reason: "Later edits overlap it, so there is no harness without it to compare with.",
    };
  }

  const graded = evaluation.attempts.filter(({ outcome }) => outcome !== "error");
  const reached = await tasksInReach(now, graded, baseline);
  if (!reached.size) {
    return {
      ...untested,
      verdict: "no-effect",
      reason: `It fired in 0 of ${count(graded.length, "trial")}: each replays the same without it.`,
    };
  }

  const canRun = (task: string): boolean =>
    evaluation.plan.tasks.some(({ name }) => name === task) && engine.tasks.runnable.has(task);
  const predicted = change.contract.predictedFixes.filter(canRun);
  const surprises = (await tasksThatFell(now)).filter(
    (task) => reached.has(task) && !predicted.includes(task),
  );
  const atRisk = [...new Set([...change.contract.atRisk, ...surprises])].filter(canRun);
  const compare = await runPairs(now, change, baseline, [predicted, atRisk]);

  const tested = { predicted: predicted.map(compare), atRisk: atRisk.map(compare) };
  const { verdict, reason } = decide(tested.predicted, tested.atRisk);
  const together =
    group.length > 1
      ? ` Tested together with ${group
          .slice(1)
          .map(({ id }) => id)
          .join(" and ")}, which can't do without it.`
      : "";
  return { id: change.id, verdict, reason: reason + together, ...tested };
}

async function tasksInReach(
  { engine }: RoundInProgress,
  attempts: Attempt[],
  baseline: string,
): Promise<Set<string>> {
  const harness = await harnessAt(engine.workspace, baseline);
  const reached = new Set<string>();
  for (const { task, trial } of attempts) {
    if (
      !reached.has(task) &&
      (await replay(harness, await readJournal(engine.workspace.store, trial), engine.signal)).differsAt
    )
      reached.add(task);
  }
  return reached;
}

/** Tasks that passed less often than in the last round. That is mostly noise, so it only earns them fresh trials. */
async function tasksThatFell({ engine, earlier, evaluation }: RoundInProgress): Promise<string[]> {
  const last = earlier.at(-1);
  const before = byTask(
    (last && (await readEvaluation(engine.workspace.store, last.evaluation)))?.attempts ?? [],
  );
  const rate = (attempts: Attempt[] = []): number => tally(attempts).passes / tally(attempts).trials;
  return [...byTask(evaluation.attempts)]
    .filter(([task, attempts]) => rate(attempts) < rate(before.get(task)))
    .map(([task]) => task);
}

/**
 * The evolver predicted tasks because it saw them fail, so they would "improve" on a re-run even if its change
 * did nothing. Both sides therefore get fresh trials, which nobody was shown.
 */
async function runPairs(
  now: RoundInProgress,
  change: Change,
  baseline: string,
  groups: string[][],
): Promise<(task: string) => TaskComparison> {
  const { engine, round, models } = now;
  const attempts = new Map(
    groups.flatMap((tasks) =>
      tasks.map((task) => [
        task,
        Math.max(engine.workspace.config.attempts, Math.ceil(FEWEST_PAIRS / tasks.length)),
      ]),
    ),
  );
  async function run(side: "with" | "without", harness: string): Promise<Map<string, Attempt[]>> {
    const plan = planFor(
      engine,
      { agent: "harness", harness },
      "verdict",
      ({ name }) => attempts.get(name) ?? 0,
    );
    const id = `round-${round.number}-${shortHash(plan)}`;
    return byTask(
      (
        await runPlan(engine, {
          phase: `Judging ${change.id}: trials ${side} it`,
          id,
          plan,
          model: models.agent,
        })
      ).attempts,
    );
  }
  const withIt = await run("with", round.harness);
  const withoutIt = await run("without", baseline);
  return (task) => ({ task, with: tally(withIt.get(task) ?? []), without: tally(withoutIt.get(task) ?? []) });
}
