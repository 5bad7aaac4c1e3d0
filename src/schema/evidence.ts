import * as z from "zod";
import type { Trajectory } from "./trajectory.ts";
import type { Trial } from "./trial.ts";

export const Report = z.object({
  format: z.literal(1),
  /** The root cause, or what made the task succeed. */
  summary: z.string(),
  findings: z.array(z.object({ claim: z.string(), attempt: z.int(), step: z.int() })),
  suggestion: z.string(),
});
export type Report = z.infer<typeof Report>;

export const Citation = z.object({ task: z.string(), attempt: z.int(), step: z.int() });
export type Citation = z.infer<typeof Citation>;

export function citationText({ task, attempt, step }: Citation): string {
  return `${task}, attempt ${attempt}, step ${step}`;
}

export const Overview = z.object({
  summary: z.string(),
  patterns: z.array(z.object({ pattern: z.string(), evidence: z.array(Citation) })),
});
export type Overview = z.infer<typeof Overview>;

export interface AttemptEvidence {
  attempt: number;
  trial: Trial;
  trajectory: Trajectory;
}

/** All that is known of one task in one evaluation. */
export interface TaskEvidence {
  task: string;
  attempts: AttemptEvidence[];
  report?: Report;
}
