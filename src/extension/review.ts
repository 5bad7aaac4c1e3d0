import { join } from "node:path";
import * as vscode from "vscode";
import { acceptChanges, rejectChanges } from "../rounds/review.ts";
import type { ChangeStatus } from "../rounds/status.ts";
import { openDiff, showsChange } from "./diffs.ts";
import type { Monitor, Project } from "./monitor.ts";
import { log } from "./notify.ts";
import { plain } from "./plain.ts";
import type { Row } from "./tree.ts";
import { offerToSave } from "./unsaved.ts";

/** An id, a row of the Rounds tree, or whatever the title bar or the palette passes. */
export type Target = string | Row | vscode.Uri | undefined;

function changeInView({ project }: Monitor): ChangeStatus | undefined {
  const { activeTab } = vscode.window.tabGroups.activeTabGroup;
  return project?.changes.find((change) => showsChange(activeTab, change));
}

function idOf(target: Target): string | undefined {
  return typeof target === "object" ? (target as Row).pendingChange : target;
}

async function findChange({ changes }: Project, id: string | undefined): Promise<ChangeStatus | undefined> {
  if (id) {
    const change = changes.find((one) => one.id === id);
    if (!change) throw new Error(`There is no change ${id}.`);
    return change;
  }
  const items = changes
    .filter(({ state }) => state === "pending")
    .map((change) => ({ label: plain(`${change.id} ${change.contract.title}`), change }));
  if (!items.length) throw new Error("No change awaits review.");
  return (await vscode.window.showQuickPick(items, { placeHolder: "Which change?" }))?.change;
}

export async function openChange(monitor: Monitor, target: Target): Promise<void> {
  const project = await monitor.current();
  const change = await findChange(project, idOf(target));
  if (change) await openDiff(project.workspace, change);
}

export async function decide(monitor: Monitor, decision: "Accept" | "Reject", target: Target): Promise<void> {
  // Before anything is awaited, while the tab that was clicked is still the active one.
  const id = idOf(target) ?? changeInView(monitor)?.id;
  const project = await monitor.current();
  const change = await findChange(project, id);
  if (!change) return;
  const { workspace } = project;
  const files = change.files.map((path) => join(workspace.harnessFolder, path));
  if (!(await offerToSave(files, `Save and ${decision}`))) return;

  await vscode.window.withProgress({ location: { viewId: "ahe.rounds" } }, async () => {
    await (decision === "Accept" ? acceptChanges : rejectChanges)(workspace, [change.id]);
    await monitor.refresh();
  });
  const done = `${decision}ed change ${change.id}`;
  log.appendLine(done);
  vscode.window.setStatusBarMessage(done, 5000);
  const { tabGroups } = vscode.window;
  await tabGroups.close(tabGroups.all.flatMap(({ tabs }) => tabs.filter((tab) => showsChange(tab, change))));
}

/** Puts Accept and Reject in the title bar of the active editor while it shows a pending change. */
export function offerReview(monitor: Monitor): vscode.Disposable {
  const { tabGroups } = vscode.window;
  function update(): void {
    const groups = changeInView(monitor)?.state === "pending" ? [tabGroups.activeTabGroup.viewColumn] : [];
    void vscode.commands.executeCommand("setContext", "ahe.reviewGroups", groups);
  }
  return vscode.Disposable.from(
    monitor.onDidChange(update),
    tabGroups.onDidChangeTabs(update),
    tabGroups.onDidChangeTabGroups(update),
  );
}
