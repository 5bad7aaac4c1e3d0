import type { VNode } from "preact";
import type { TaskPage } from "../schema/page.ts";
import { AttemptView } from "./attempt.tsx";
import { Badge, Link, Output } from "./parts.tsx";

interface Props {
  page: TaskPage;
  /** By trial. Without an entry, only the most telling attempt is open. */
  open: Record<string, boolean>;
  onToggle(trial: string, isOpen: boolean): void;
}

export function TaskView({ page, open, onToggle }: Props): VNode {
  const { round, task, state, summary, attempts } = page;
  const telling = attempts.find(({ trial }) => trial.outcome === "fail") ?? attempts[0];
  const instruction = attempts.find(({ trajectory }) => trajectory.instruction)?.trajectory.instruction;
  return (
    <>
      <nav>
        <Link to={{ round }}>Round {round} overview</Link>
      </nav>
      <h1 tabIndex={-1}>
        {task} <Badge state={state} /> {summary !== state && <span class="quiet">{summary}</span>}
      </h1>
      <ReportView {...page} />
      {instruction && (
        <>
          <h2>Instruction</h2>
          <Output key={task} text={instruction.trimEnd()} />
        </>
      )}
      <h2>Attempts</h2>
      {!attempts.length && <p class="quiet">No attempt has ended yet.</p>}
      {attempts.map((attempt) => (
        <AttemptView
          key={attempt.trial.id}
          {...attempt}
          isOpen={open[attempt.trial.id] ?? attempt === telling}
          onToggle={(isOpen): void => onToggle(attempt.trial.id, isOpen)}
        />
      ))}
    </>
  );
}

function ReportView({ round, task, report, reportToCome }: TaskPage): VNode {
  if (!report) {
    return (
      <p class="quiet">
        {reportToCome
          ? "No report yet. The debugger writes it once the round's trials have ended."
          : "The debugger wrote no report on this task."}
      </p>
    );
  }
  return (
    <section class="report">
      <h2>Debugger's report</h2>
      <p class="lead">{report.summary}</p>
      <ul>
        {report.findings.map(({ claim, attempt, step }) => (
          <li>
            {claim}{" "}
            <Link to={{ round, task, attempt, step }}>
              attempt {attempt}, step {step}
            </Link>
          </li>
        ))}
      </ul>
      {report.suggestion && (
        <p>
          <strong>Suggestion:</strong> {report.suggestion}
        </p>
      )}
    </section>
  );
}
