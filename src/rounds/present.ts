import { applyEdit, EditConflict } from "../git/changes.ts";
import { withDependents } from "../schema/change.ts";
import type { RoundInProgress } from "./round-in-progress.ts";

/** Lays a round's changes in the working tree, as uncommitted edits. The user's own edits win any conflict. */
export async function present({ engine, round, save }: RoundInProgress): Promise<void> {
  const { repo, harnessFolder } = engine.workspace;
  const settled = new Set(round.applied);
  const notes: string[] = [];
  for (const change of round.changes) {
    if (settled.has(change.id)) continue;
    try {
      await applyEdit(repo, harnessFolder, change);
      round.applied.push(change.id);
      await save();
    } catch (error) {
      if (!(error instanceof EditConflict)) throw error;
      const ids = withDependents(change, round.changes).map(({ id }) => id);
      for (const id of ids) settled.add(id);
      notes.push(`Not applied, to keep your own edits: ${ids.join(", ")}. ${error.message}`);
    }
  }
  round.notes.push(...notes);
}
