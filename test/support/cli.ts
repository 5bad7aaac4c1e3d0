import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { tempRepository, writeFiles } from "./files.ts";
import { type Script, startModelServer } from "./model-server.ts";

export const cliPath = resolve(import.meta.dirname, "../../dist/cli.js");

/** Starts the built command line, with none of this machine's keys or settings. */
export function startAhe(dir: string, args: string[], env: Record<string, string | undefined> = {}) {
  const { PATH, DOCKER_HOST, SystemRoot } = process.env;
  const child = spawn(process.execPath, [cliPath, ...args, "-C", dir], {
    env: { PATH, DOCKER_HOST, SystemRoot, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const result = Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]).then(
    ([stdout, stderr, [code]]) => ({
      stdout,
      stderr,
      code,
    }),
  );
  return { child, result };
}

export function ahe(dir: string, ...args: string[]) {
  return startAhe(dir, args).result;
}

export async function aheJson(dir: string, ...args: string[]) {
  const { stdout, stderr, code } = await ahe(dir, ...args, "--json");
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

/** The error that a command must end with. */
export async function aheError(dir: string, ...args: string[]) {
  const { stdout, stderr, code } = await ahe(dir, ...args, "--json");
  expect(code, stdout).toBe(1);
  expect(stderr).toContain(JSON.parse(stdout).error);
  return JSON.parse(stdout).error;
}

export function configure(dir: string, settings: object) {
  const config = JSON.parse(readFileSync(join(dir, "ahe.json"), "utf8"));
  writeFiles(dir, { "ahe.json": JSON.stringify({ ...config, ...settings }) });
}

/** A repository with these files and the seed harness, whose model is a scripted one behind real HTTP. */
export async function scriptedWorkspace(
  files: Record<string, string | Uint8Array>,
  script: Script,
  settings: object = {},
) {
  const server = await startModelServer(script);
  onTestFinished(server.close);
  const dir = tempRepository(files);
  await aheJson(dir, "init", "--sandbox", "embedded");
  configure(dir, { model: server.settings(), ...settings });
  return { dir, server };
}

export function storeIn(dir: string) {
  return { folder: join(dir, ".git", "ahe", "root") };
}
