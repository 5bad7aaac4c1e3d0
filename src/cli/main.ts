#!/usr/bin/env node
import { Command, InvalidArgumentError, Option } from "commander";
import { version } from "../../package.json";
import { messageOf } from "../schema/parse.ts";
import type { Handler } from "./commands.ts";
import { print } from "./print.ts";

const EXIT_CANCELLED = 130;

const program = new Command("ahe")
  .description("Make a coding agent better by evolving its harness.")
  .version(version)
  .option("-C <dir>", "run as if started in this folder", ".")
  .option("--json", "print one JSON value on stdout")
  .configureHelp({ showGlobalOptions: true })
  .configureOutput({
    outputError(text, write): void {
      if (process.argv.includes("--json"))
        process.stdout.write(`${JSON.stringify({ error: text.trim() })}\n`);
      write(text);
    },
  });

type Commands = typeof import("./commands.ts");

function command(name: string, description: string, pick: (commands: Commands) => Handler): Command {
  return program
    .command(name)
    .description(description)
    .action(async function (this: Command): Promise<void> {
      const options = this.optsWithGlobals();
      const commands = await import("./commands.ts");
      try {
        const { value, text } = await pick(commands)(options.C, options, this.args);
        if (options.json) process.stdout.write(`${JSON.stringify(value)}\n`);
        else print(process.stdout, text);
      } catch (error) {
        if (options.json) process.stdout.write(`${JSON.stringify({ error: messageOf(error) })}\n`);
        print(process.stderr, `ahe: ${messageOf(error)}`);
        process.exitCode = error instanceof commands.Cancelled ? EXIT_CANCELLED : 1;
      }
    });
}

function concurrencyOption(): Option {
  return new Option("--concurrency <n>", "trials that run at once").argParser((text) => {
    if (!/^[1-9]\d{0,2}$/.test(text))
      throw new InvalidArgumentError("It must be a whole number from 1 to 999.");
    return Number(text);
  });
}

command("init", "write ahe.json, the seed harness and the starter tasks", ({ init }) => init)
  .option(
    "--model <provider/name>",
    "such as anthropic/claude-sonnet-4-5; with --base-url, a bare name will do",
  )
  .option("--base-url <url>", "the address of an OpenAI-compatible server")
  .addOption(
    new Option("--sandbox <kind>", "default: docker if it is running").choices(["docker", "embedded"]),
  );
command("tasks", "list the tasks, and those that can't be run", ({ tasks }) => tasks)
  .option("--check", "run each with its solution and with nothing, to find broken and flaky ones")
  .addOption(concurrencyOption());
command("eval", "score the harness on every task", ({ evaluate }) => evaluate)
  .addOption(
    new Option("--agent <agent>", "run each task's solution, or nothing, instead").choices(["oracle", "nop"]),
  )
  .addOption(concurrencyOption());
command(
  "round",
  "evaluate, judge the last changes, write evidence and propose changes",
  ({ round }) => round,
).addOption(concurrencyOption());
command(
  "retry",
  "run the trials of the latest evaluation that ended in an error",
  ({ retry }) => retry,
).addOption(concurrencyOption());
command("status", "show the rounds and the changes that await review", ({ status }) => status);
command(
  "evidence [task]",
  "show the last round's overview, or its evidence on one task",
  ({ evidence }) => evidence,
);
command(
  "export <dir>",
  "write the latest evaluation as a Harbor job folder",
  ({ exportTo }) => exportTo,
).option("--round <n>", "that round's evaluation instead", (text) => {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a round's number.");
  return Number(text);
});
command("accept <id...>", "commit changes, one commit each", ({ accept }) => accept);
command("reject <id...>", "take changes out of the working tree", ({ reject }) => reject);

// The window or pipe that started us may close; the run goes on without it.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
await program.parseAsync();
// Harness code that is still looping must not hold up a cancel. The empty writes wait for the output to drain.
process.stderr.write("", () => process.stdout.write("", () => process.exit()));
