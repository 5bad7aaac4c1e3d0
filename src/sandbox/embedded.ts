import { availableParallelism, totalmem } from "node:os";
import { posix } from "node:path";
import type { Readable } from "node:stream";
import type { CommandResult } from "../schema/command.ts";
import { entriesBelow, toTar } from "./archive.ts";
import { contextDigest, contextEntries, hasDockerfile } from "./context.ts";
import { buildEmbedded, type EmbeddedImage, emptyImage } from "./embedded-build.ts";
import { EmbeddedFiles } from "./embedded-files.ts";
import { runEmbedded } from "./embedded-shell.ts";
import { failedCommand } from "./output.ts";
import { type Backend, type Sandbox, SandboxDamaged } from "./sandbox.ts";
import { SharedBuilds } from "./waiting.ts";

// Images and sandboxes live in this process's memory, and end with it.
const images = new Map<string, EmbeddedImage>();
const builds = new SharedBuilds();
const owners = new Map<Sandbox, string>();

/** A shell interpreter over files in memory: one user, no processes, no network and nothing of the host. */
export function embeddedBackend(): Backend {
  return {
    capabilities: { background: false },
    probe: async () => ({ cpus: availableParallelism(), memoryMb: Math.floor(totalmem() / 2 ** 20) }),

    async prepare({ folder, buildTimeoutSec }, signal): Promise<string> {
      const source = hasDockerfile(folder) ? folder : undefined;
      const id = `embedded:${source ? await contextDigest(source) : "empty"}`;
      return builds.join(id, buildTimeoutSec, signal, async (cancel) => {
        if (!images.has(id)) images.set(id, source ? await buildEmbedded(source, cancel) : emptyImage());
        return id;
      });
    },

    async start(id, { folder, workdir = ".", env }, owner, signal): Promise<Sandbox> {
      const image = images.get(id);
      if (!image) throw new Error(`The image ${id} was not prepared by this process.`);
      const files = new EmbeddedFiles();
      await files.add(image.files.entries("/", "/"));
      const cwd = posix.resolve(image.cwd, workdir);
      await files.mkdir(cwd, { recursive: true });
      if (folder && !hasDockerfile(folder)) await files.add(entriesBelow(cwd, toTar(contextEntries(folder))));
      signal.throwIfAborted();
      const sandbox = embeddedSandbox({ files, cwd, env: { ...image.env, ...env } });
      owners.set(sandbox, owner);
      return sandbox;
    },

    list: async (owner) => [...owners.keys()].filter((sandbox) => owners.get(sandbox) === owner),
  };
}

function embeddedSandbox({ files, cwd, env }: EmbeddedImage): Sandbox {
  const stopped = new AbortController();
  const sandbox: Sandbox = {
    async run({ command, stdin, timeoutSec, background, env: extra }, signal): Promise<CommandResult> {
      if (background) {
        return failedCommand(
          "Background commands are not available in the embedded sandbox. Run it in the foreground.",
        );
      }
      const request = { command, stdin, timeoutSec, cwd, env: { ...env, ...extra } };
      return runEmbedded(files, request, AbortSignal.any([signal, stopped.signal]));
    },
    async upload(tar, folder): Promise<void> {
      stopped.signal.throwIfAborted();
      await files.mkdir(folder, { recursive: true });
      await files.add(entriesBelow(folder, tar)).catch((error) => {
        throw /^ENOSPC/.test(error.message)
          ? new SandboxDamaged("Commands have filled the sandbox's disk.")
          : error;
      });
    },
    async download(path): Promise<Readable | undefined> {
      stopped.signal.throwIfAborted();
      if (!(await files.lstat(path).catch(() => undefined))) return undefined;
      return toTar(files.entries(path, posix.basename(path) || "."));
    },
    async stop(): Promise<void> {
      stopped.abort(new Error("The sandbox was stopped."));
      owners.delete(sandbox);
      files = new EmbeddedFiles();
    },
  };
  return sandbox;
}
