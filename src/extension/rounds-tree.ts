import { contractText } from "../rounds/review.ts";
import type { ChangeStatus } from "../rounds/status.ts";
import type { ChangeState } from "../schema/change.ts";
import { passAt1Text } from "../schema/evaluation.ts";
import { citationText } from "../schema/evidence.ts";
import type { Place, TaskRow } from "../schema/page.ts";
import type { Round, Verdict } from "../schema/round.ts";
import { tokensText } from "../schema/spend.ts";
import { count, percent } from "../schema/text.ts";
import { readEvaluation } from "../store/evaluations.ts";
import { activityOf, progressOf, taskRows, verdictsOf } from "./labels.ts";
import type { Project } from "./monitor.ts";
import type { Row, Source } from "./tree.ts";

const ICONS: Record<TaskRow["state"] | ChangeState | Verdict["verdict"], Row["icon"]> = {
  failing: ["error", "testing.iconFailed"],
  flaky: ["circle-large-filled", "testing.iconQueued"],
  running: ["loading~spin"],
  waiting: ["history"],
  "not run": ["circle-large-outline", "testing.iconUnset"],
  passing: ["pass", "testing.iconPassed"],
  error: ["warning", "list.warningForeground"],
  pending: ["git-pull-request", "gitDecoration.modifiedResourceForeground"],
  accepted: ["check", "testing.iconPassed"],
  rejected: ["discard", "disabledForeground"],
  edited: ["edit"],
  confirmed: ["verified", "testing.iconPassed"],
  refuted: ["thumbsdown", "testing.iconFailed"],
  "no-effect": ["circle-slash"],
  undecided: ["question"],
};

const evidence = (place: Place): Row["click"] => ["ahe.openEvidence", place];

export const roundsTree: Source = {
  rowsOf: (project) => [...pauseRows(project), ...roundRows(project)],
  inputsOf(project: Project): unknown {
    const { rounds, changes, trialsStamp } = project;
    return [project.pause, rounds, changes, trialsStamp, rounds.map((round) => progressOf(round, project))];
  },
};

function roundRows(project: Project): Row[] {
  return project.rounds.toReversed().map((round, index): Row => {
    const { number, score } = round;
    const changes = project.changes.filter((change) => change.round === number);
    const result = score && `${percent(score.passAt1)} · ${tokensText(score.tokens)}`;
    const progress = progressOf(round, project);
    return {
      key: String(number),
      label: `Round ${number}`,
      description: progress ?? result,
      tooltip: [
        `Round ${number}, started ${new Date(round.startedAt).toLocaleString()}`,
        score && `${passAt1Text(score)}, for ${count(score.tokens, "token")} of the coding agent`,
        progress,
      ]
        .filter(Boolean)
        .join("\n"),
      icon: activityOf(round, project) ? ICONS.running : [round.finishedAt ? "beaker" : "debug-pause"],
      expanded: index === 0 || changes.some(({ state }) => state === "pending"),
      children: () => partsOf(round, changes, project),
    };
  });
}

function pauseRows({ pause }: Project): Row[] {
  if (!pause) return [];
  const label = `${pause.title} is paused`;
  return [
    {
      key: "pause",
      label,
      description: pause.reason,
      icon: ["debug-pause", "list.warningForeground"],
      click: ["ahe.showProblem", pause.reason],
    },
  ];
}

async function partsOf(round: Round, changes: ChangeStatus[], project: Project): Promise<Row[]> {
  const overview = evidence({ round: round.number });
  const evaluation = await readEvaluation(project.workspace.store, round.evaluation);
  const tasks = taskRows(evaluation, Boolean(activityOf(round, project)));

  const verdicts = verdictsOf(round, project).map(
    ({ id, title, verdict, reason }): Row => ({
      key: id,
      label: `${id} ${verdict}`,
      description: title,
      tooltip: `Change ${id}: ${title}\n${reason}`,
      icon: ICONS[verdict],
      click: overview,
      expanded: true,
      children: () => [{ key: "reason", label: reason, click: overview }],
    }),
  );
  const noChange: Row = {
    key: "no change",
    label: "No change",
    description: round.evolverNote,
    icon: ["diff"],
    click: overview,
  };
  const results = tasks
    .filter(({ state }) => state !== "error")
    .map(({ task, state, summary }) => ({
      key: task,
      label: task,
      description: summary,
      icon: ICONS[state],
      click: evidence({ round: round.number, task }),
    }));
  const errors = tasks
    .flatMap(({ attempts }) => attempts.filter(({ outcome }) => outcome === "error"))
    .map(({ task, attempt, trial, error }) => ({
      key: trial,
      label: task,
      description: `attempt ${attempt}: ${error}`,
      icon: ICONS.error,
      click: evidence({ round: round.number, task, attempt }),
    }));
  const notes = round.notes.map(
    (note, index): Row => ({ key: String(index), label: note, icon: ["info"], click: overview }),
  );

  return [
    {
      key: "overview",
      label: "Overview",
      description: round.evidence?.overview?.summary,
      icon: ["book"],
      click: overview,
    },
    ...group("Verdicts", "law", verdicts),
    ...(round.finishedAt && !changes.length ? [noChange] : group("Changes", "diff", changes.map(changeRow))),
    ...group("Tasks", "checklist", results),
    ...group("Errors", "warning", errors, "left out of the score"),
    ...group("Notes", "note", notes),
  ];
}

function group(label: string, icon: string, rows: Row[], description?: string): Row[] {
  return rows.length
    ? [{ key: label, label, description, icon: [icon], expanded: true, children: () => rows }]
    : [];
}

function changeRow(change: ChangeStatus): Row {
  const { id, round, state, verdict, contract } = change;
  const standing = verdict ? `${state}, ${verdict.verdict}` : state;
  const terms = {
    Verdict: verdict && `${verdict.verdict}. ${verdict.reason}`,
    "Root cause": contract.rootCause,
    Fix: contract.fix,
    "Should fix": contract.predictedFixes.join(", "),
    "May break": contract.atRisk.join(", "),
    "Builds on": change.dependsOn.join(", "),
  };
  const cited = contract.evidence.map((citation, index) => ({
    key: String(index),
    label: "Evidence",
    description: citationText(citation),
    click: evidence({ round, ...citation }),
  }));
  return {
    key: id,
    label: `${id} ${state}`,
    description: contract.title,
    tooltip: `Change ${id} (${standing}): ${contract.title}\n\n${contractText(change)}`,
    icon: ICONS[state],
    click: ["ahe.openChange", id],
    pendingChange: state === "pending" ? id : undefined,
    children: () => [
      ...Object.entries(terms).flatMap(([label, description]) =>
        description ? { key: label, label, description, click: evidence({ round }) } : [],
      ),
      ...cited,
    ],
  };
}
