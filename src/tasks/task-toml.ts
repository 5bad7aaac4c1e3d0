import * as z from "zod";

const Seconds = z.number().positive();
const User = z.union([z.string(), z.int().transform(String)]).optional();
const Env = z.record(z.string(), z.string()).default({});
const NetworkMode = z.enum(["public", "no-network", "allowlist"]).optional();
const MB_PER_UNIT = { G: 1024, M: 1, K: 1 / 1024 };

const LegacySize = z
  .string()
  .trim()
  .toUpperCase()
  .regex(/^\d+(\.\d+)?[GMK]$/, 'must be a size such as "2G" or "512M"')
  .transform((size) => Math.floor(Number.parseFloat(size) * MB_PER_UNIT[size.at(-1) as "G" | "M" | "K"]));

const EnvironmentTable = z.object({
  build_timeout_sec: Seconds.default(600),
  docker_image: z.string().optional(),
  workdir: z.string().optional(),
  os: z
    .string()
    .toLowerCase()
    .pipe(z.enum(["linux", "windows"]))
    .default("linux"),
  cpus: z.number().positive().optional(),
  memory_mb: z.int().positive().optional(),
  memory: LegacySize.optional(),
  gpus: z.int().optional(),
  network_mode: NetworkMode,
  allow_internet: z.boolean().optional(),
  env: Env,
  skills_dir: z.string().optional(),
  mcp_servers: z.array(z.unknown()).default([]),
  healthcheck: z
    .object({
      command: z.string(),
      retries: z.int().default(3),
      interval_sec: z.number().min(0).default(5),
      timeout_sec: Seconds.default(30),
      start_period_sec: z.number().min(0).default(0),
      start_interval_sec: z.number().min(0).default(5),
    })
    .optional(),
});

/** As in Harbor, every table is optional and unknown keys are ignored. */
export const TaskToml = z.object({
  task: z
    .object({ name: z.string().regex(/^(?!.*\.\.)\w[\w.-]*\/\w[\w.-]*$/, 'must look like "org/name"') })
    .optional(),
  metadata: z.record(z.string(), z.unknown()).default({}),
  agent: z.object({ timeout_sec: Seconds.optional(), user: User, network_mode: NetworkMode }).prefault({}),
  verifier: z
    .object({
      timeout_sec: Seconds.default(600),
      user: User,
      env: Env,
      network_mode: NetworkMode,
      environment_mode: z.enum(["shared", "separate"]).optional(),
      environment: z.unknown().optional(),
      collect: z.array(z.unknown()).default([]),
    })
    .prefault({}),
  solution: z.object({ env: Env }).prefault({}),
  environment: EnvironmentTable.refine(
    ({ memory, memory_mb }) => !memory || !memory_mb || memory === memory_mb,
    {
      error: "memory and memory_mb disagree",
    },
  ).prefault({}),
  steps: z.array(z.unknown()).default([]),
});
export type TaskToml = z.infer<typeof TaskToml>;

export function networkMode({ environment }: TaskToml): NonNullable<z.infer<typeof NetworkMode>> {
  return environment.network_mode ?? (environment.allow_internet === false ? "no-network" : "public");
}

/** What the task asks for and we don't honour. Running it anyway would give a score that means something else. */
export function unsupportedFeatures(toml: TaskToml): string[] {
  const { environment, verifier, agent, steps } = toml;
  const modes = [networkMode(toml), agent.network_mode, verifier.network_mode].filter(Boolean);
  const features = {
    "multi-step tasks ([[steps]])": steps.length,
    "a separate verifier ([verifier.environment])":
      verifier.environment || verifier.environment_mode === "separate",
    "collect hooks ([[verifier.collect]])": verifier.collect.length,
    "Windows containers (os)": environment.os === "windows",
    "host allow-lists (network_mode)": modes.includes("allowlist"),
    "a network that differs between phases (network_mode)": new Set(modes).size > 1,
    "GPUs (gpus)": environment.gpus,
    "MCP servers ([[environment.mcp_servers]])": environment.mcp_servers.length,
    "skills that come with the task (skills_dir)": environment.skills_dir,
  };
  return Object.entries(features).flatMap(([name, isUsed]) => (isUsed ? name : []));
}
