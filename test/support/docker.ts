import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Need } from "./needs.ts";

/** The image that starter tasks build on. `.ci/docker` makes a stand-in for it. */
export const baseImage = "python:3.13-slim-bookworm";

/** Asks the engine through Docker's own client, so that a test doesn't take the product's word for it. */
export async function dockerCli(...args: string[]) {
  return (await promisify(execFile)("docker", args)).stdout.trimEnd();
}

export function docker(): Promise<Need> {
  return dockerCli("version").then(
    () => undefined,
    () => "It needs a running Docker engine and the docker command.",
  );
}
