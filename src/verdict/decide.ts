import type { TaskComparison, Verdict } from "../schema/round.ts";
import { chanceOfLuck } from "./exact-test.ts";

/** How often a change that does nothing may be confirmed, and how often refuted. */
const ERROR_RATE = 0.05;

/** Fewer pairs than this could hardly reach the error rate even if every trial flipped. */
export const FEWEST_PAIRS = 5;

function counts(tasks: TaskComparison[]): string {
  const side = (key: "with" | "without"): string =>
    `${tasks.reduce((sum, task) => sum + task[key].passes, 0)} of ${tasks.reduce((sum, task) => sum + task[key].trials, 0)}`;
  return `passed ${side("with")} fresh trials with it and ${side("without")} without`;
}

function p(chance: number): string {
  return chance < 0.001 ? "p < 0.001" : `p = ${chance.toFixed(3)}`;
}

export function decide(
  predicted: TaskComparison[],
  atRisk: TaskComparison[],
): Pick<Verdict, "verdict" | "reason"> {
  const gain = chanceOfLuck(predicted);
  const risk = chanceOfLuck(atRisk);
  const fixes = `The tasks it should fix ${counts(predicted)}`;
  const risks = atRisk.length ? `The tasks at risk ${counts(atRisk)}` : "No task was seen to be at risk";

  // Harm is looked for twice, so each look gets half of the error rate.
  if (risk.worse <= ERROR_RATE / 2)
    return { verdict: "refuted", reason: `${risks} (${p(risk.worse)}). ${fixes}.` };
  if (gain.worse <= ERROR_RATE / 2)
    return { verdict: "refuted", reason: `${fixes} (${p(gain.worse)}). ${risks}.` };
  if (gain.better > ERROR_RATE)
    return { verdict: "undecided", reason: `${fixes}, which shows no clear gain. ${risks}.` };

  const net = (tasks: TaskComparison[]): number =>
    tasks.reduce(
      (sum, task) =>
        sum + (task.with.passes / task.with.trials - task.without.passes / task.without.trials || 0),
      0,
    );
  const reason = `${fixes} (${p(gain.better)}). ${risks}`;
  if (net(predicted) + net(atRisk) <= 0)
    return { verdict: "undecided", reason: `${reason}, which may cancel the gain.` };
  return { verdict: "confirmed", reason: `${reason}.` };
}
