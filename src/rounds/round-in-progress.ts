import type { Model } from "../models/model.ts";
import type { Evaluation } from "../schema/evaluation.ts";
import type { Round } from "../schema/round.ts";
import { Paused } from "../store/pause.ts";
import type { Payment } from "../store/spend.ts";
import type { Engine } from "./engine.ts";

/** What the steps after the evaluation work on. Each fills in its part of `round`, and saves it. */
export interface RoundInProgress {
  engine: Engine;
  round: Round;
  /** Finished rounds, oldest first. */
  earlier: Round[];
  evaluation: Evaluation;
  models: Record<Payment["role"], Model>;
  save(): Promise<void>;
}

/** A round goes on when the debugger or the evolver fails at its job, but stops, resumably, for these. */
export function rethrowIfFatal(error: unknown, signal: AbortSignal): void {
  signal.throwIfAborted();
  if (error instanceof Paused) throw error;
}
