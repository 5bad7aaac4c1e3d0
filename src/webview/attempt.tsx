import type { ComponentChildren, VNode } from "preact";
import type { AttemptEvidence } from "../schema/evidence.ts";
import type { Usage } from "../schema/message.ts";
import { count } from "../schema/text.ts";
import type { Step } from "../schema/trajectory.ts";
import { Badge, Output } from "./parts.tsx";

export function anchorOf(attempt?: number, step?: number): string {
  return step ? `attempt-${attempt}-step-${step}` : `attempt-${attempt}`;
}

function tokensText({ input, output }: Usage): string {
  return `${count(input, "token")} in, ${output.toLocaleString("en")} out`;
}

interface Props extends AttemptEvidence {
  isOpen: boolean;
  onToggle(isOpen: boolean): void;
}

export function AttemptView({ attempt, trial, trajectory, isOpen, onToggle }: Props): VNode {
  const facts = [
    count(trajectory.steps.length, "step"),
    tokensText(trial.usage),
    `${trial.seconds.toFixed(1)} s`,
    trial.end?.reason,
  ];
  return (
    <section class="attempt" id={anchorOf(attempt)} tabIndex={-1}>
      <h3>
        <button type="button" class="fold" aria-expanded={isOpen} onClick={(): void => onToggle(!isOpen)}>
          Attempt {attempt} <Badge state={trial.outcome} />
          <span class="quiet">{facts.filter(Boolean).join(" · ")}</span>
        </button>
      </h3>
      {isOpen && (
        <div class="steps">
          {trajectory.system && (
            <details>
              <summary>System prompt and {count(trajectory.tools.length, "tool")}</summary>
              <Output text={trajectory.system} />
              {trajectory.tools.map(({ name, description, parameters }) => (
                <Part label={`Tool ${name}`} text={`${description}\n${JSON.stringify(parameters)}`} />
              ))}
            </details>
          )}
          {trajectory.steps.map((step) => (
            <StepView key={step.number} id={anchorOf(attempt, step.number)} step={step} />
          ))}
          <div class="ending">
            {trial.end?.detail && <Part label={`Ended: ${trial.end.reason}`} text={trial.end.detail} />}
            {trial.error && <Part label="Error, left out of the score" tone="warning" text={trial.error} />}
            {trial.verifierOutput !== undefined && (
              <Part
                label="Verifier"
                tone={trial.outcome === "fail" ? "bad" : undefined}
                text={trial.verifierOutput}
              />
            )}
          </div>
        </div>
      )}
    </section>
  );
}

function Part({ label, text, tone = "" }: { label: ComponentChildren; text: string; tone?: string }): VNode {
  return (
    <div class={`part ${tone}`}>
      <div class="label">{label}</div>
      <div>
        <Output text={text} />
      </div>
    </div>
  );
}

function StepView({ id, step }: { id: string; step: Step }): VNode {
  const { number, by, saw, reasoning, text, calls, commands, notes, usage } = step;
  return (
    <article class="step" id={id} tabIndex={-1}>
      <h4>
        Step {number}
        <span class="quiet">
          {[by !== "main" && by, usage && tokensText(usage)].filter(Boolean).join(" · ")}
        </span>
      </h4>
      {saw.map((message) => (
        <Part label={message.role === "user" ? "Was told" : `Saw, as ${message.role}`} text={message.text} />
      ))}
      {reasoning && <Part label="Reasoned" text={reasoning} />}
      {text && <Part label="Said" text={text} />}
      {calls.map(({ name, input, result }) => (
        <>
          <Part label={`Called ${name}`} text={inputText(input)} />
          {result ? (
            <Part
              label={result.isError ? "Got an error" : "Got"}
              tone={result.isError ? "bad" : ""}
              text={result.text}
            />
          ) : (
            <p class="quiet">The model saw no result of this call.</p>
          )}
        </>
      ))}
      {notes.map((note) => (
        <Part label="Harness" tone="harness" text={`${note.by}: ${note.text}`} />
      ))}
      {commands.length > 0 && (
        <details>
          <summary>{count(commands.length, "command")} in the sandbox, before any middleware</summary>
          {commands.map(({ by: component, command, result }) => (
            <>
              <Part label={`${component} ran`} text={command} />
              {result && (
                <Part
                  label={result.timedOut ? "Timed out" : `Exit code ${result.exitCode}`}
                  text={result.stdout}
                />
              )}
              {result?.stderr && <Part label="stderr" text={result.stderr} />}
            </>
          ))}
        </details>
      )}
    </article>
  );
}

/** One argument on each line, with strings unquoted so that commands and code read as they were written. */
function inputText(input: unknown): string {
  const show = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));
  if (typeof input !== "object" || !input || Array.isArray(input)) return show(input);
  return Object.entries(input)
    .map(([name, value]) => `${name}: ${show(value)}`)
    .join("\n");
}
