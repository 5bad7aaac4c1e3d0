import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { parse as parseToml } from "smol-toml";
import { messageOf, parseFile } from "../schema/parse.ts";
import { digestOf, listFiles } from "./files.ts";
import type { Task, TaskProblem } from "./task.ts";
import { networkMode, TaskToml, unsupportedFeatures } from "./task-toml.ts";

const MAX_TEXT_BYTES = 1 << 20;

export interface LoadedTasks {
  tasks: Task[];
  problems: TaskProblem[];
}

/** A folder of tasks, or one task. A task that can't be run is a problem, and never sinks the others. */
export async function loadTasks(folder: string): Promise<LoadedTasks> {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
    throw new Error(`${folder} is not a folder. Set "tasks" in ahe.json to a folder of Harbor tasks.`);
  }
  const candidates = existsSync(join(folder, "task.toml"))
    ? [folder]
    : readdirSync(folder)
        .sort()
        .map((name) => join(folder, name))
        .filter(
          (path) =>
            !basename(path).startsWith(".") && statSync(path, { throwIfNoEntry: false })?.isDirectory(),
        );

  const tasks = new Map<string, Task>();
  const problems: TaskProblem[] = [];
  for (const path of candidates) {
    try {
      const task = await loadTask(path);
      const twin = tasks.get(task.name);
      if (twin) throw new Error(`has the same name as ${twin.folder}.`);
      tasks.set(task.name, task);
    } catch (error) {
      problems.push({ path, message: messageOf(error) });
    }
  }
  return { tasks: [...tasks.values()], problems };
}

async function loadTask(folder: string): Promise<Task> {
  const files = listFiles(folder, folder);
  const has = (path: string): boolean => files.some((file) => file.path === path);

  function need(path: string): number {
    const file = files.find((file) => file.path.toLowerCase() === path && (file.path === path || !has(path)));
    if (!file) throw new Error(`${path} is missing.`);
    if (file.path !== path) throw new Error(`${file.path} must be spelled ${path}.`);
    return file.stats.size;
  }

  function text(path: string): string {
    if (need(path) > MAX_TEXT_BYTES) throw new Error(`${path} is over 1 MiB.`);
    const content = new TextDecoder().decode(readFileSync(join(folder, path)));
    if (content.includes("\0")) throw new Error(`${path} is not UTF-8 text.`);
    return content.replaceAll("\r\n", "\n");
  }

  const toml = parseFile("task.toml", text("task.toml"), parseToml, TaskToml);
  const unsupported = unsupportedFeatures(toml);
  if (files.some(({ path }) => /^environment\/docker-compose\.ya?ml$/.test(path))) {
    unsupported.push("compose files (environment/docker-compose.yaml)");
  }
  if (unsupported.length) throw new Error(`AHE does not support ${unsupported.join(", nor ")}.`);

  const { environment, agent, verifier } = toml;
  const instruction = withoutCanary(text("instruction.md"));
  if (!instruction.trim()) throw new Error("instruction.md is empty.");
  need("tests/test.sh");
  if (!environment.docker_image && !has("environment/Dockerfile")) {
    throw new Error("has neither environment/Dockerfile nor a docker_image in task.toml.");
  }

  const health = environment.healthcheck;
  return {
    name: toml.task?.name ?? basename(folder),
    folder,
    digest: await digestOf(folder, files),
    instruction,
    metadata: toml.metadata,
    embedded: toml.metadata.embedded === true,
    environment: {
      folder: has("environment") ? join(folder, "environment") : undefined,
      image: environment.docker_image,
      workdir: environment.workdir,
      env: environment.env,
      cpus: environment.cpus,
      memoryMb: environment.memory_mb ?? environment.memory,
      network: networkMode(toml) === "public",
      buildTimeoutSec: environment.build_timeout_sec,
    },
    healthcheck: health && {
      command: health.command,
      retries: health.retries,
      intervalSec: health.interval_sec,
      timeoutSec: health.timeout_sec,
      startPeriodSec: health.start_period_sec,
      startIntervalSec: health.start_interval_sec,
    },
    agent: { timeoutSec: agent.timeout_sec, user: agent.user },
    verifier: { timeoutSec: verifier.timeout_sec, user: verifier.user, env: verifier.env },
    solution: has("solution/solve.sh") ? toml.solution : undefined,
  };
}

/** Benchmarks mark their files against training on them. The agent doesn't get that marker. */
function withoutCanary(instruction: string): string {
  const lines = instruction.split("\n");
  const isCanary = (line: string): boolean => /^(#|<!--.*-->$)/.test(line.trim()) && /canary/i.test(line);
  const start = lines.findIndex((line) => line.trim() && !isCanary(line));
  return start < 0 ? "" : lines.slice(start).join("\n");
}
