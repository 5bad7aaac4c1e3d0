import { snapshot } from "../git/trees.ts";
import type { Evaluation } from "../schema/evaluation.ts";
import type { Round } from "../schema/round.ts";
import { readEvaluation } from "../store/evaluations.ts";
import { readRounds, saveRound } from "../store/rounds.ts";
import { saveSplit } from "../store/split.ts";
import { shortHash } from "../store/store.ts";
import { scoreOf } from "../verdict/score.ts";
import { distil } from "./distil.ts";
import { type Engine, harnessAt } from "./engine.ts";
import { evolve } from "./evolve.ts";
import { judge } from "./judge.ts";
import { openMeter } from "./meter.ts";
import { present } from "./present.ts";
import type { RoundInProgress } from "./round-in-progress.ts";
import { planFor, runPlan } from "./run-plan.ts";
import { problemNotes } from "./task-set.ts";

/** Runs the next round, or the rest of an interrupted one. */
export async function runRound(engine: Engine): Promise<Round> {
  const { store } = engine.workspace;
  const rounds = await readRounds(store);
  const earlier = rounds.filter((round) => round.finishedAt);
  const interrupted = rounds.find((round) => !round.finishedAt);
  const number = interrupted?.number ?? (earlier.at(-1)?.number ?? 0) + 1;

  using meter = await openMeter(engine, `round-${number}`);
  const models = {
    agent: await meter.modelFor("agent"),
    debugger: await meter.modelFor("debugger"),
    evolver: await meter.modelFor("evolver"),
  };
  const { round, evaluation } = await evaluate(engine, number, interrupted, models.agent);
  const now: RoundInProgress = {
    engine,
    round,
    earlier,
    evaluation,
    models,
    save: () => saveRound(store, round),
  };
  if (!round.verdicts) await judge(now);
  if (!round.evidence) await distil(now);
  if (round.evolverNote === undefined) await evolve(now);
  await present(now);

  round.finishedAt = new Date().toISOString();
  await now.save();
  return round;
}

async function evaluate(
  engine: Engine,
  number: number,
  interrupted: Round | undefined,
  model: RoundInProgress["models"]["agent"],
): Promise<{ round: Round; evaluation: Evaluation }> {
  const { repo, harnessFolder, config, store } = engine.workspace;
  const paidFor = interrupted?.score && (await readEvaluation(store, interrupted.evaluation));
  if (paidFor) return { round: interrupted, evaluation: paidFor };

  const harness = await snapshot(repo, harnessFolder);
  await harnessAt(engine.workspace, harness);
  const { split } = engine.tasks;
  const evolving = new Set(split.evolving);
  const plan = planFor(engine, { agent: "harness", harness }, "evidence", ({ name }) =>
    evolving.has(name) ? config.attempts : 0,
  );
  if (!plan.tasks.length)
    throw new Error("Every task is held out, which leaves a round nothing to learn from. Add tasks.");

  const notes = problemNotes(engine.tasks);
  if (config.heldOut && !split.heldOut.length)
    notes.push("No task is held out: there are too few, or all were shown already.");
  // Named by its plan, so that it goes on only while harness, tasks, model and limits are the same.
  const id = `round-${number}-${shortHash(plan)}`;
  const round: Round = {
    format: 1,
    number,
    startedAt: new Date().toISOString(),
    harness,
    evaluation: id,
    changes: [],
    applied: [],
    notes,
  };
  await saveSplit(store, split);
  await saveRound(store, round);

  const retryErrors = (await readEvaluation(store, id))?.attempts.every(({ outcome }) => outcome === "error");
  const evaluation = await runPlan(engine, { phase: "Evaluating", id, plan, model, retryErrors });
  const score = scoreOf(evaluation.attempts);
  if (score.errors === score.trials) {
    throw new Error(
      `Every trial ended in an error. The first, of ${evaluation.attempts[0]?.task}: ${evaluation.attempts[0]?.error}`,
    );
  }
  round.score = score;
  await saveRound(store, round);
  return { round, evaluation };
}
