import { isSubsequence, isTelling, parseText, type Splice, sameLines, spliceText, without } from "./lines.ts";
import { locate, type Place } from "./locate.ts";
import { EXECUTABLE, type File, type FileEdit, PLAIN, sameFile } from "./objects.ts";
import { spliceFor } from "./splice.ts";

export interface Merged {
  /** With every hunk that fits. Where one does not, the file stays as it was. */
  file: File | undefined;
  conflict: boolean;
}

export function isText(file: File): boolean {
  return (file.mode === PLAIN || file.mode === EXECUTABLE) && !file.bytes.includes("\0");
}

export function linesOf(file: File | undefined): string[] {
  return parseText(file?.bytes ?? "").lines;
}

export function reversed({ path, base, result }: FileEdit): FileEdit {
  return { path, base: result, result: base };
}

/**
 * Merges an edit three-way into a file. `guide` is another version of the file that has the edit, such as the
 * working tree's when merging into HEAD's. It knows the order of lines that were added at the same place.
 */
export function mergeFile({ base, result }: FileEdit, onto: File | undefined, guide?: File): Merged {
  const clean = (file: File | undefined): Merged => ({ file, conflict: false });
  const conflict = { file: onto, conflict: true };
  if (sameFile(onto, base) || sameFile(onto, result)) return clean(result);
  if (!onto || ![base, result, onto].every((file) => !file || isText(file))) return conflict;
  const text = parseText(onto.bytes);
  // Discarding an intent-to-add file leaves it empty, so an empty file counts as none.
  if (!result)
    return text.lines.length === 0 || sameLines(text.lines, linesOf(base)) ? clean(undefined) : conflict;
  if (!base && text.lines.length === 0) return clean(result);
  if (!base) return isSubsequence(linesOf(result), text.lines) ? clean(onto) : conflict;

  const [from, to] = [parseText(base.bytes), parseText(result.bytes)];
  const guides = guide && {
    lines: linesOf(guide),
    hunks: locate(from.lines, to.lines, linesOf(guide)),
  };
  const splices: Splice[] = [];
  let conflicts = 0;
  for (const [i, hunk] of locate(from.lines, to.lines, text.lines).entries()) {
    if (hunk.holds === "result") {
      if (remnantsOf(hunk.base, hunk.result, to.lines, text.lines).length > 0) conflicts++;
      continue;
    }
    const guided = guides?.hunks[i] && { lines: guides.lines, hunk: guides.hunks[i] };
    const splice = hunk.holds === "base" ? spliceFor(hunk, text.lines, guided) : undefined;
    if (splice && splice.start >= (splices.at(-1)?.end ?? 0)) splices.push(splice);
    else conflicts++;
  }
  const unterminated = (from.unterminated === to.unterminated ? text : to).unterminated;
  const mode = (base.mode === result.mode ? onto : result).mode;
  return { file: { mode, bytes: spliceText(text, splices, to, unterminated) }, conflict: conflicts > 0 };
}

/** Lines that may be what became of a block that is gone: those in its place, or itself moved elsewhere. */
export function remnantsOf(gone: Place, gap: Place, otherSide: string[], onto: string[]): string[] {
  const telling = gone.block.filter(isTelling);
  if (telling.length === 0 || gap.block.length > 0) return [];
  const inGap = new Set(gap.strangers);
  const moved = without(telling, onto).length === 0 && without(telling, otherSide).length === telling.length;
  return [...gone.strangers.filter((line) => inGap.has(line)), ...(moved ? telling : [])];
}
