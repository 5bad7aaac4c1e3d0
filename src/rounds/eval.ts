import { isDeepStrictEqual } from "node:util";
import { snapshot } from "../git/trees.ts";
import type { Attempt, Score } from "../schema/evaluation.ts";
import type { Setup } from "../schema/trial.ts";
import { listEvals, readEvaluation } from "../store/evaluations.ts";
import { readPayments, type Spend, totalSpend } from "../store/spend.ts";
import { plannedTrials } from "../trial/evaluate.ts";
import { scoreOf } from "../verdict/score.ts";
import { type Engine, planFor, runPlan } from "./engine.ts";
import { openMeter } from "./meter.ts";

export interface EvalResult extends Score {
  evaluation: string;
  /** Trials that an interrupted run had finished. */
  resumed: number;
  /** The score of the held-out tasks alone, if there are any. */
  heldOut?: Score;
  spend: Spend;
  attempts: Attempt[];
}

/** Fresh trials of every task, held-out ones too, or the rest of the same evaluation if it was interrupted. */
export async function runEval(engine: Engine, agent: Setup["agent"]): Promise<EvalResult> {
  const { repo, harnessFolder, config, store } = engine.workspace;
  const who = agent === "harness" ? { agent, harness: await snapshot(repo, harnessFolder) } : { agent };
  const plan = planFor(
    engine,
    who,
    "score",
    new Map([...engine.tasks.runnable.keys()].map((name) => [name, config.attempts])),
  );

  const lastNumber = (await listEvals(store)).at(-1) ?? 0;
  const last = await readEvaluation(store, `eval-${lastNumber}`);
  const goesOn = last && last.attempts.length < plannedTrials(plan) && isDeepStrictEqual(last.plan, plan);
  const id = goesOn ? last.id : `eval-${lastNumber + 1}`;

  using meter = await openMeter(engine.workspace, id);
  const model = agent === "harness" ? await meter.modelFor("agent") : undefined;
  const { attempts, resumed } = await runPlan(engine, "Evaluating", id, plan, model);

  const heldOut = attempts.filter(({ task }) => engine.tasks.split.heldOut.includes(task));
  return {
    evaluation: id,
    ...scoreOf(attempts),
    resumed,
    heldOut: heldOut.length ? scoreOf(heldOut) : undefined,
    spend: totalSpend(await readPayments(store, id)),
    attempts,
  };
}
