import type { Environment } from "../sandbox/sandbox.ts";

export interface Task {
  name: string;
  folder: string;
  /** Changes when any file that a trial uses does. */
  digest: string;
  instruction: string;
  metadata: Record<string, unknown>;
  /** `[metadata] embedded = true`: it also runs in the embedded sandbox. */
  embedded: boolean;
  /** Keys of task.toml that have no effect here, and none on the reward. */
  ignored: string[];
  environment: Environment;
  healthcheck?: {
    command: string;
    retries: number;
    intervalSec: number;
    timeoutSec: number;
    startPeriodSec: number;
    startIntervalSec: number;
  };
  agent: { timeoutSec?: number; user?: string };
  verifier: { timeoutSec: number; user?: string; env: Record<string, string> };
  solution?: { env: Record<string, string> };
}

/** Why a folder that looks like a task was not loaded. */
export interface TaskProblem {
  path: string;
  message: string;
}
