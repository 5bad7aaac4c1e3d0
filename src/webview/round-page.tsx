import type { ComponentChildren, VNode } from "preact";
import { passAt1Text } from "../schema/evaluation.ts";
import type { RoundPage } from "../schema/page.ts";
import type { TaskComparison } from "../schema/round.ts";
import { costText } from "../schema/spend.ts";
import { count } from "../schema/text.ts";
import { send } from "./host.ts";
import { Badge, Citations, Link } from "./parts.tsx";

export function RoundView({ round, progress, tokens, cost, verdicts, changes, tasks }: RoundPage): VNode {
  const { number, score, evidence, evolverNote, notes } = round;
  const overview = evidence?.overview;
  const facts = [
    progress,
    score && passAt1Text(score),
    score && `${score.passes} of ${count(score.trials - score.errors, "trial")} passed`,

    `${count(tokens, "token")} in all`,
    costText(cost),
  ];
  return (
    <>
      <h1 tabIndex={-1}>Round {number}</h1>
      <p class="quiet">{facts.filter(Boolean).join(" · ")}</p>
      {overview ? (
        <section class="report">
          <h2>Debugger's overview</h2>
          <p class="lead">{overview.summary}</p>
          <ul>
            {overview.patterns.map(({ pattern, evidence: cited }) => (
              <li>
                {pattern} <Citations round={number} evidence={cited} />
              </li>
            ))}
          </ul>
        </section>
      ) : (
        <p class="quiet">{evidence ? "The debugger wrote no overview." : "No overview yet."}</p>
      )}

      {verdicts.length > 0 && <h2>Verdicts on earlier changes</h2>}
      {verdicts.map((verdict) => (
        <VerdictView key={verdict.id} {...verdict} />
      ))}

      {round.finishedAt && <h2>{changes.length ? "Changes" : "No change"}</h2>}
      {changes.map((change) => (
        <ChangeView key={change.id} round={number} change={change} />
      ))}
      {round.finishedAt && evolverNote && (
        <p>
          {changes.length > 0 && <span class="quiet">Evolver: </span>}
          {evolverNote}
        </p>
      )}

      <h2>Tasks</h2>
      <table>
        <tbody>
          {tasks.map(({ task, summary, attempts }) => (
            <tr key={task}>
              <th scope="row">
                <Link to={{ round: number, task }}>{task}</Link>
              </th>
              <td class="outcomes">
                {attempts.map(({ attempt, outcome }) => (
                  <Link to={{ round: number, task, attempt }}>
                    <Badge state={outcome} />
                  </Link>
                ))}
              </td>
              <td class="quiet">{summary}</td>
            </tr>
          ))}
        </tbody>
      </table>

      {notes.length > 0 && <h2>Notes</h2>}
      {notes.map((note) => (
        <p>{note}</p>
      ))}
    </>
  );
}

interface CardProps {
  id: string;
  title: string;
  state: string;
  children: ComponentChildren;
}

function Card({ id, title, state, children }: CardProps): VNode {
  return (
    <section class="card">
      <h3>
        <button
          type="button"
          class="link"
          title="Open the diff"
          onClick={(): void => send({ type: "openChange", id })}
        >
          {id} {title}
        </button>
        <Badge state={state} />
      </h3>
      {children}
    </section>
  );
}

function Terms({ terms }: { terms: Record<string, ComponentChildren> }): VNode {
  const given = Object.entries(terms).filter(([, value]) => value);
  return (
    <dl>
      {given.map(([label, value]) => (
        <>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </>
      ))}
    </dl>
  );
}

function VerdictView({
  id,
  title,
  verdict,
  reason,
  predicted,
  atRisk,
}: RoundPage["verdicts"][number]): VNode {
  const compare = ({ task, with: on, without: off }: TaskComparison): string =>
    `${task}: ${on.passes} of ${on.trials} passed with it, ${off.passes} of ${off.trials} without`;
  const terms = {
    Reason: reason,
    "Should fix": predicted.map(compare).join("\n"),
    "May break": atRisk.map(compare).join("\n"),
  };
  return (
    <Card id={id} title={title} state={verdict}>
      <Terms terms={terms} />
    </Card>
  );
}

function ChangeView({ round, change }: { round: number; change: RoundPage["changes"][number] }): VNode {
  const { title, rootCause, fix, evidence, predictedFixes, atRisk } = change.contract;
  const terms = {
    "Root cause": rootCause,
    Fix: fix,
    Evidence: evidence.length > 0 && <Citations round={round} evidence={evidence} />,
    "Should fix": predictedFixes.join(", "),
    "May break": atRisk.join(", "),
    "Builds on": change.dependsOn.join(", "),
    Files: change.files.join(", "),
  };
  return (
    <Card id={change.id} title={title} state={change.state}>
      <Terms terms={terms} />
    </Card>
  );
}
