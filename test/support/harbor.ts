import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { tempFolder } from "./files.ts";
import { type Need, variable } from "./needs.ts";

export function harbor(): Need {
  return variable(
    "AHE_HARBOR",
    "Set it to the bin folder of a Python that has harbor 0.26.0, as .ci/harbor does.",
  );
}

export function harborProgram(name: string) {
  return join(process.env.AHE_HARBOR ?? "", name);
}

/** With none of this machine's keys or settings, and no call home. */
export function harborEnv() {
  const quiet = { HARBOR_TELEMETRY: "0", LITELLM_LOCAL_MODEL_COST_MAP: "True", PYTHONWARNINGS: "ignore" };
  return { PATH: process.env.PATH, HOME: tempFolder(), PYTHONUTF8: "1", ...quiet };
}

/** Runs a Python script that imports Harbor and prints JSON. */
export async function askHarbor(script: string, ...args: string[]) {
  const { stdout } = await promisify(execFile)(harborProgram("python"), [script, ...args], {
    env: harborEnv(),
    maxBuffer: 2 ** 26,
  });
  return JSON.parse(stdout);
}
