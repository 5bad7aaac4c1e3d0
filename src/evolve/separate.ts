import type { Repository } from "../git/repository.ts";
import { mergeEdit, readTree } from "../git/trees.ts";
import type { Edit } from "../schema/change.ts";
import { checkHarness } from "../trial/drive.ts";

/** The harness `tree` with these edits taken out, last first. Undefined if that conflicts or leaves it broken. */
export async function without(repo: Repository, tree: string, edits: Edit[]): Promise<string | undefined> {
  let rest: string | undefined = tree;
  for (const { base, result } of edits.toReversed())
    rest &&= await mergeEdit(repo, { base: result, result: base }, rest);
  if (!rest) return undefined;
  const files = await readTree(repo, rest);
  return checkHarness(files).then(
    () => rest,
    () => undefined,
  );
}
