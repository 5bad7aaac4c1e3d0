import { spawn } from "node:child_process";
import { once } from "node:events";
import { cp, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { simpleGit } from "simple-git";
import type { Config } from "../schema/config.ts";
import { messageOf } from "../schema/parse.ts";
import { smallModelPath } from "./weights.ts";

const checkout = resolve(import.meta.dirname, "../..");
const cli = join(checkout, "dist", "cli.js");

/** A model that can do more than one-liners also gets tasks at which it may fail. */
const ONE_LINERS = ["write-greeting", "count-orders", "sort-words"];
const HARDER = ["sales-report", "prune-backups"];

/** Ends with the command's own message on stderr if it fails. */
async function ahe(
  workspace: string,
  args: string[],
  stdout: "inherit" | "ignore" = "inherit",
): Promise<void> {
  const [code] = await once(
    spawn(process.execPath, [cli, "-C", workspace, ...args], { stdio: ["ignore", stdout, "inherit"] }),
    "exit",
  );
  if (code !== 0) throw new Error(`"ahe ${args[0]}" did not finish.`);
}

async function runRound(modelFlags: string[], tasks: string[], settings: Partial<Config>): Promise<string> {
  const workspace = await mkdtemp(join(tmpdir(), "ahe-start-"));
  try {
    for (const name of tasks)
      await cp(join(checkout, "tasks", name), join(workspace, "tasks", name), { recursive: true });
    const git = simpleGit(workspace, { allowConfig: ["commit.gpgsign"] });
    await git.init();
    await git
      .addConfig("user.name", "AHE")
      .addConfig("user.email", "ahe@localhost")
      .addConfig("commit.gpgsign", "false");
    await git.add(".").commit("Add a few starter tasks");
    await ahe(workspace, ["init", "--sandbox", "embedded", ...modelFlags], "ignore");
  } catch (error) {
    await rm(workspace, { recursive: true, force: true });
    throw error;
  }
  const path = join(workspace, "ahe.json");
  const config = { ...JSON.parse(await readFile(path, "utf8")), attempts: 1, heldOut: 0, ...settings };
  await writeFile(path, `${JSON.stringify(config, null, 2)}\n`);

  console.error(`One round on ${tasks.join(", ")}, in ${workspace}`);
  await ahe(workspace, ["round"]);
  return workspace;
}

async function start(): Promise<void> {
  const { values } = parseArgs({ options: { model: { type: "string" }, "base-url": { type: "string" } } });
  const flags = Object.entries(values).map(([name, value]) => `--${name}=${value}`);
  const howToGoOn = (workspace: string): string =>
    `To go on: cd "${workspace}", where "ahe" is: node "${cli}"`;
  if (flags.length)
    return console.log(
      howToGoOn(await runRound(flags, [...ONE_LINERS, ...HARDER], { limits: { steps: 30 } })),
    );

  const weights = await smallModelPath(console.error);
  const { url, name, close } = await (await import("./server.ts")).serveModel(weights, 0);
  try {
    const workspace = await runRound([`--model=${name}`, `--base-url=${url}`], ONE_LINERS, {
      concurrency: 1,
      changes: 1,
      limits: { steps: 4 },
    });
    console.log(
      [
        howToGoOn(workspace),
        `Another round needs the model running: npm run model -- --port ${new URL(url).port}`,
        `\n${name} is tiny. It only shows the loop: don't expect its evidence or its edits to be good.`,
        "For real work, bring your own: npm start -- --model anthropic/NAME (or openai/NAME, google/NAME)",
      ].join("\n"),
    );
  } finally {
    await close();
  }
}

await start().catch((error) => {
  console.error(messageOf(error));
  process.exitCode = 1;
});
