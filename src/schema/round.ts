import * as z from "zod";
import { Change } from "./change.ts";
import { ModelSettings } from "./config.ts";
import { Score } from "./evaluation.ts";
import { Overview } from "./evidence.ts";

/** `trials` leaves out the errors. */
const Tally = z.object({ passes: z.int(), trials: z.int(), errors: z.int() });

/** Fresh trials of one task with a change and without it. */
export const TaskComparison = z.object({ task: z.string(), with: Tally, without: Tally });
export type TaskComparison = z.infer<typeof TaskComparison>;

export const Verdict = z.object({
  /** The change that was judged. */
  id: z.string(),
  verdict: z.enum(["confirmed", "refuted", "no-effect", "undecided"]),
  reason: z.string(),
  predicted: z.array(TaskComparison),
  atRisk: z.array(TaskComparison),
});
export type Verdict = z.infer<typeof Verdict>;

/** Saved after each step, so that a round goes on where it stopped. A step's field is absent until it is done. */
export const Round = z.object({
  format: z.literal(1),
  number: z.int(),
  startedAt: z.iso.datetime(),
  /** The git tree that was evaluated. */
  harness: z.string(),
  evaluation: z.string(),
  score: Score.optional(),
  verdicts: z.array(Verdict).optional(),
  evidence: z.object({ model: ModelSettings, overview: Overview.optional() }).optional(),
  evolverModel: ModelSettings.optional(),
  changes: z.array(Change),
  /** The changes that were laid in the working tree, so that a resumed round doesn't do that twice. */
  applied: z.array(z.string()),
  /** The evolver's closing word, or why it stopped. */
  evolverNote: z.string().optional(),
  /** What went wrong or was left out on the way. */
  notes: z.array(z.string()),
  finishedAt: z.iso.datetime().optional(),
});
export type Round = z.infer<typeof Round>;
