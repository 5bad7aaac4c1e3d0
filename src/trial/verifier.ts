import * as z from "zod";
import { type Sandbox, SandboxDamaged } from "../sandbox/sandbox.ts";
import { parseFile } from "../schema/parse.ts";
import { clip } from "../schema/text.ts";
import type { Trial } from "../schema/trial.ts";
import { packScripts } from "../tasks/files.ts";
import type { Task } from "../tasks/task.ts";
import decoy from "./decoy.sh?raw";
import { runChore } from "./disk.ts";

const KEPT_OUTPUT_CHARACTERS = 100_000;

export type Grade = Pick<Trial, "outcome" | "rewards" | "verifierOutput" | "error" | "errorIn">;

/** The reward is read at once and by the same shell, and comes back on stdout. The tests' own output is stderr. */
const TEST = `/tests/test.sh >&2
for name in reward.json reward.txt; do
  if [ -e "/logs/verifier/$name" ]; then printf '%s\\n%s' "$name" "$(<"/logs/verifier/$name")"; break; fi
done`;

const Rewards = z
  .record(z.string(), z.number())
  .refine((rewards) => Object.keys(rewards).length, "holds no reward");

const TAMPERED = "The tests were not run: a process that the agent left running writes to the reward file.";

export async function verify(
  sandbox: Sandbox,
  task: Task,
  { imageHasTests, hasProcesses }: { imageHasTests: boolean; hasProcesses: boolean },
  signal: AbortSignal,
): Promise<Grade> {
  // Whatever the agent left in these places, such as a reward or a conftest.py, goes first.
  const clear = `rm -rf ${imageHasTests ? "" : "/tests"} /logs/verifier && mkdir -p /logs/verifier && chmod 777 /logs/verifier`;
  const cleared = await runChore(sandbox, `${clear} && echo $$`, signal);
  if (cleared.exitCode !== 0)
    throw new SandboxDamaged(`The tests can't be put in place: ${cleared.stderr.trim()}`);
  await sandbox.upload(await packScripts(task.folder, "tests"), "/tests");

  if (hasProcesses) {
    const before = Number(cleared.stdout.trim().split("\n").at(-1));
    const { stdout } = await sandbox.run(
      { command: `before=${before}\n${decoy}`, timeoutSec: 60, user: "0" },
      signal,
    );
    if (stdout.includes("tampered")) return { outcome: "fail", verifierOutput: TAMPERED };
  }

  const { stdout, stderr, timedOut } = await sandbox.run({ command: TEST, ...task.verifier }, signal);
  const verifierOutput = clip(stderr, KEPT_OUTPUT_CHARACTERS);
  try {
    if (timedOut) throw new Error(`The verifier ran past its limit of ${task.verifier.timeoutSec} s.`);
    const rewards = parseRewards(stdout);
    const reward = rewards.reward ?? Math.min(...Object.values(rewards));
    return { outcome: reward >= 1 ? "pass" : "fail", rewards, verifierOutput };
  } catch (error) {
    return { outcome: "error", errorIn: "verifier", error: (error as Error).message, verifierOutput };
  }
}

function parseRewards(output: string): Record<string, number> {
  const [, name, text = ""] = /^(reward\.\w+)\n(.*)$/s.exec(output) ?? [];
  if (!name) throw new Error("The verifier wrote neither /logs/verifier/reward.txt nor reward.json.");
  if (!text.trim()) throw new Error(`The verifier left ${name} empty.`);
  return parseFile(
    name,
    text.trim(),
    name === "reward.json" ? JSON.parse : (number): unknown => ({ reward: Number(number) }),
    Rewards,
  );
}
