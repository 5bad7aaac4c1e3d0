import {
  type AttemptEvidence,
  citationText,
  type Overview,
  type Report,
  type TaskEvidence,
} from "../schema/evidence.ts";
import { clip, count, oneLine } from "../schema/text.ts";
import type { Step } from "../schema/trajectory.ts";
import { tally } from "../verdict/score.ts";

const lines = (parts: (string | false | undefined)[]): string => parts.filter(Boolean).join("\n");

export function passedText({ attempts }: TaskEvidence): string {
  const { passes, trials } = tally(attempts.map(({ trial }) => trial));
  return `passed ${passes} of ${trials}`;
}

function stepLine({ number, by, saw, text, calls, commands, notes }: Step): string {
  const actions = calls.map(
    ({ name, input, result }) =>
      `${name} ${oneLine(JSON.stringify(input), 300)} → ${result ? oneLine(result.text, 300) : "no result"}`,
  );
  return [
    `Step ${number}${by === "main" ? "" : ` (${by})`}:`,
    ...saw
      .filter(({ role }) => role === "user")
      .map((message) => `[was told: ${oneLine(message.text, 150)}]`),
    text && `said "${oneLine(text, 200)}"`,
    ...actions,
    ...(calls.length ? [] : commands.map(({ command }) => `[ran ${oneLine(command, 100)}]`)),
    ...notes.map((note) => `[${note.by}: ${oneLine(note.text, 100)}]`),
  ]
    .filter(Boolean)
    .join(" ");
}

/** An attempt with one line for each step. If the steps take over `limit` characters, the middle ones go. */
export function outline(
  { attempt, trial, trajectory }: AttemptEvidence,
  limit = Number.POSITIVE_INFINITY,
): string {
  const ending = trial.error ?? [trial.end?.reason, trial.end?.detail].filter(Boolean).join(": ");
  return lines([
    `## Attempt ${attempt}: ${trial.outcome}, ${count(trajectory.steps.length, "step")}, ${oneLine(ending, 400)}`,
    clip(trajectory.steps.map(stepLine).join("\n"), limit),
    trial.verifierOutput?.trim() &&
      `Verifier: ${clip(trial.verifierOutput.trim(), Math.min(limit / 3, 4000))}`,
  ]);
}

function stepText({ number, by, saw, reasoning, text, calls, commands, notes }: Step): string {
  return lines([
    `# Step ${number} (${by})`,
    ...saw.map((message) => `## New ${message.role} message\n${message.text}`),
    reasoning && `## Reasoning\n${reasoning}`,
    text && `## Reply\n${text}`,
    ...calls.map(
      ({ name, input, result }) =>
        `## Call ${name}\n${JSON.stringify(input)}\n## Result\n${result?.text ?? "None: the trial ended."}`,
    ),
    ...commands.map(
      ({ by, command, result }) =>
        `## ${by} ran, with exit code ${result?.exitCode ?? "unknown"}\n${command}`,
    ),
    ...notes.map((note) => `## ${note.by}\n${note.text}`),
  ]);
}

export function reportText({ summary, findings, suggestion }: Report): string {
  return lines([
    summary,
    ...findings.map(({ claim, attempt, step }) => `- ${claim} (attempt ${attempt}, step ${step})`),
    suggestion && `Suggestion: ${suggestion}`,
  ]);
}

export function overviewText({ summary, patterns }: Overview): string {
  return lines([
    summary,
    ...patterns.map(({ pattern, evidence }) => `- ${pattern} (${evidence.map(citationText).join("; ")})`),
  ]);
}

/** A task's evidence as files, for the debugger and the evolver to read and search. */
export function taskDocuments({ attempts, report }: TaskEvidence, folder: string): [string, string][] {
  const documents: [string, string][] = [["instruction.md", attempts[0]?.trajectory.instruction ?? ""]];
  if (report) documents.push(["report.md", reportText(report)]);
  for (const attempt of attempts) {
    const at = `attempt-${attempt.attempt}`;
    documents.push(
      [`${at}/outline.md`, outline(attempt)],
      [`${at}/verifier.txt`, attempt.trial.verifierOutput ?? ""],
    );
    for (const step of attempt.trajectory.steps)
      documents.push([`${at}/step-${step.number}.md`, stepText(step)]);
  }
  return documents.map(([path, text]) => [folder + path, text]);
}
