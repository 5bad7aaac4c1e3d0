import { createInterface } from "node:readline";
import { addAbortSignal, type Readable } from "node:stream";
import { stripVTControlCharacters } from "node:util";
import type Docker from "dockerode";
import { toTar } from "./archive.ts";
import { contextDigest, contextEntries, hasDockerfile } from "./context.ts";
import { onStatus } from "./docker-engine.ts";
import type { Environment } from "./sandbox.ts";
import type { SharedBuilds } from "./waiting.ts";

const keptLogCharacters = 3000;

/** Pulls or builds an environment's image unless the engine has it, and returns its id. */
export async function prepareImage(
  docker: Docker,
  builds: SharedBuilds,
  { image, folder, buildTimeoutSec }: Environment,
  signal: AbortSignal,
): Promise<string> {
  const ensure = (
    name: string,
    what: string,
    make: (signal: AbortSignal) => Promise<unknown>,
  ): Promise<string> =>
    builds.join(name, buildTimeoutSec, signal, async (cancel) => {
      const present = await docker.getImage(name).inspect().catch(onStatus(404));
      if (present) return present.Id;
      try {
        await follow(addAbortSignal(cancel, (await make(cancel)) as Readable));
      } catch (cause) {
        throw new Error(`${what}:\n${(cause as Error).message.trim()}`, { cause });
      }
      return (await docker.getImage(name).inspect()).Id;
    });

  if (image) {
    const what = `The image ${image} could not be pulled. If it needs a login, run \`docker pull\` on it first`;
    return ensure(image, what, (abortSignal) => docker.pull(image, { abortSignal }));
  }
  if (!folder || !hasDockerfile(folder)) {
    throw new Error(
      `${folder ?? "The task"} has no Dockerfile. Add one, or set environment.docker_image in task.toml.`,
    );
  }
  const tag = `ahe-environment:${(await contextDigest(folder)).slice(0, 32)}`;
  return ensure(tag, `The Dockerfile in ${folder} did not build`, (abortSignal) =>
    docker.buildImage(toTar(contextEntries(folder)), { t: tag, forcerm: true, abortSignal }),
  );
}

/** The engine reports a failure as one more line of progress. Newer ones fill in only `errorDetail`. */
async function follow(progress: Readable): Promise<void> {
  // Kept apart, since the engine may send a step's complaint, which it colours red, before a flood of its output.
  const tails = { output: "", complaints: "" };
  try {
    for await (const line of createInterface({ input: progress })) {
      if (!line.trim()) continue;
      const { stream = "", error, errorDetail } = JSON.parse(line);
      const kind = stream.startsWith("\u001b[91m") ? "complaints" : "output";
      tails[kind] = (tails[kind] + stripVTControlCharacters(stream)).slice(-keptLogCharacters / 2);
      if (error || errorDetail)
        throw new Error(tails.output + tails.complaints + (errorDetail?.message ?? error));
    }
  } finally {
    // Left open, a later abort would raise an error that nobody listens for.
    progress.destroy();
  }
}
