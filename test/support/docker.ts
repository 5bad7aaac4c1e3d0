import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { type Need, variable } from "./needs.ts";

/** The image that starter tasks build on. `.ci/docker` makes a stand-in for it. */
export const baseImage = "python:3.13-slim-bookworm";

/** Asks the engine through Docker's own client, so that a test doesn't take the product's word for it. */
export async function dockerCli(...args: string[]) {
  return (await promisify(execFile)("docker", args)).stdout.trimEnd();
}

/** Tests fill an engine with images and containers, so they use only one that DOCKER_HOST names. */
export async function docker(): Promise<Need> {
  return (
    variable("DOCKER_HOST", "Set it to a Docker engine that the tests may use.") ??
    dockerCli("version").then(
      () => undefined,
      () => `It needs the docker command and an engine at ${process.env.DOCKER_HOST}.`,
    )
  );
}
