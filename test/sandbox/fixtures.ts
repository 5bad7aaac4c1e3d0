import { randomUUID } from "node:crypto";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { extract, pack } from "tar-stream";
import { onTestFinished } from "vitest";
import type { Backend, Environment, RunOptions } from "../../src/sandbox/sandbox.ts";
import { baseImage } from "../support/docker.ts";
import { tempFolder } from "../support/files.ts";

export const never = new AbortController().signal;

export function environment(settings: Partial<Environment> = {}): Environment {
  return { env: {}, network: false, buildTimeoutSec: 60, ...settings };
}

/** An environment whose Dockerfile has these lines after its FROM. */
export function built(lines: string, files: Record<string, string> = {}) {
  return environment({ folder: tempFolder({ Dockerfile: `FROM ${baseImage}\n${lines}\n`, ...files }) });
}

/** A sandbox that is stopped when the test ends. */
export async function started(backend: Backend, asked = environment({ image: baseImage, workdir: "/app" })) {
  const owner = `test ${randomUUID()}`;
  const sandbox = await backend.start(await backend.prepare(asked, never), asked, owner, never);
  onTestFinished(() => sandbox.stop());
  const run = (command: string, options: Partial<RunOptions> = {}, signal = never) =>
    sandbox.run({ command, timeoutSec: 40, ...options }, signal);
  const output = async (command: string, options: Partial<RunOptions> = {}) =>
    (await run(command, options)).stdout;
  return { sandbox, owner, run, output };
}

export function tarOf(files: Record<string, string | Buffer>) {
  const tar = pack();
  for (const [name, content] of Object.entries(files)) tar.entry({ name, mode: 0o755, uid: 1234 }, content);
  tar.finalize();
  return Readable.from(tar);
}

/** Each file's bytes, and each link's target. */
export async function filesIn(tar: Readable | undefined) {
  const files: Record<string, Buffer | string> = {};
  for await (const entry of tar?.pipe(extract()) ?? []) {
    const content = await buffer(entry);
    if (entry.header.type === "file") files[entry.header.name] = content;
    if (entry.header.type === "symlink") files[entry.header.name] = `-> ${entry.header.linkname}`;
  }
  return files;
}
