import * as z from "zod";
import type { Change, ChangeState } from "./change.ts";
import type { Attempt } from "./evaluation.ts";
import type { TaskEvidence } from "./evidence.ts";
import type { Round, Verdict } from "./round.ts";

/** A page of evidence, and a spot on it. With no task it is the round's overview. */
export const Place = z.object({
  round: z.int(),
  task: z.string().optional(),
  attempt: z.int().optional(),
  step: z.int().optional(),
});
export type Place = z.infer<typeof Place>;

/** How one task stands in a round. */
export interface TaskRow {
  task: string;
  state: "failing" | "flaky" | "running" | "waiting" | "not run" | "passing" | "error";
  /** Such as "1 of 2 passed". */
  summary: string;
  attempts: Attempt[];
}

export interface RoundPage {
  kind: "round";
  round: Round;
  /** Why the round has not finished, such as "Evaluating 3/8". */
  progress?: string;
  /** Of the agent, the debugger and the evolver together. */
  tokens: number;
  cost: number | null;
  verdicts: (Verdict & { title: string })[];
  changes: (Change & { state: ChangeState })[];
  tasks: TaskRow[];
}

export interface TaskPage extends TaskEvidence, Pick<TaskRow, "state" | "summary"> {
  kind: "task";
  round: number;
  /** The debugger has not come to an end in this round. */
  reportToCome: boolean;
}

export type Page = RoundPage | TaskPage | { kind: "problem"; message: string };

/** `goTo` is absent when the page only got newer content, and should stay where it is. */
export interface ToWebview {
  page: Page;
  goTo?: Place;
}

export const FromWebview = z.discriminatedUnion("type", [
  z.object({ type: z.literal("ready") }),
  z.object({ type: z.literal("open"), place: Place }),
  z.object({ type: z.literal("openChange"), id: z.string() }),
]);
export type FromWebview = z.infer<typeof FromWebview>;
