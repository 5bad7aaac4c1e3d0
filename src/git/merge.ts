import {
  isSubsequence,
  isTelling,
  parseText,
  resembles,
  type Splice,
  sameLines,
  spliceText,
  without,
} from "./lines.ts";
import { type Located, locate, type Place } from "./locate.ts";
import { EXECUTABLE, type File, type FileEdit, PLAIN, sameFile } from "./objects.ts";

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
 * Merges an edit three-way into a file. When the file is HEAD's or the index's, `working` is its copy in
 * the working tree, which knows the order of lines that were added at the same place.
 */
export function mergeFile({ base, result }: FileEdit, onto: File | undefined, working?: File): Merged {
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
  const guides = working && {
    lines: linesOf(working),
    hunks: locate(from.lines, to.lines, linesOf(working)),
  };
  const splices: Splice[] = [];
  let conflicts = 0;
  for (const [i, hunk] of locate(from.lines, to.lines, text.lines).entries()) {
    if (hunk.holds === "result") {
      if (hunk.result.block.length === 0 && remnantsOf(hunk.base, to.lines, text.lines).length > 0)
        conflicts++;
      continue;
    }
    const guide = guides?.hunks[i] && { lines: guides.lines, hunk: guides.hunks[i] };
    const splice = hunk.holds === "base" ? spliceFor(hunk, text.lines, guide) : undefined;
    if (splice && splice.start >= (splices.at(-1)?.end ?? 0)) splices.push(splice);
    else conflicts++;
  }
  const unterminated = (from.unterminated === to.unterminated ? text : to).unterminated;
  const mode = (base.mode === result.mode ? onto : result).mode;
  return { file: { mode, bytes: spliceText(text, splices, to, unterminated) }, conflict: conflicts > 0 };
}

/** Lines that may be what became of a block that is gone: those in its place, or itself moved elsewhere. */
export function remnantsOf(gone: Place, otherSide: string[], onto: string[]): string[] {
  const telling = gone.block.filter(isTelling);
  const moved = without(telling, onto).length === 0 && without(telling, otherSide).length === telling.length;
  return telling.length === 0 ? [] : [...gone.strangers, ...(moved ? telling : [])];
}

/** The working tree's lines, and the same hunk as it lies there. */
interface Guide {
  lines: string[];
  hunk: Located;
}

function spliceFor({ base, result }: Located, onto: string[], guide?: Guide): Splice | undefined {
  const lines = result.block;
  if (base.found === "whole") return { start: base.at, end: base.at + base.block.length, lines };
  // With neither neighbour left, new lines belong inside something that is not there.
  if (base.block.length > 0 || !(base.firmStart || base.firmEnd)) return undefined;
  const usual = base.firmEnd ? base.end : base.start;
  if (guide?.hunk.holds === "result" && guide.hunk.result.found === "whole") {
    return insertInOrder(base, lines, onto, guide, usual);
  }
  const alreadyThere = guide
    ? base.strangers.some((stranger) => lines.some((line) => isTelling(line) && resembles(line, stranger)))
    : isPartOf(base.strangers, lines);
  return alreadyThere ? undefined : { start: usual, end: usual, lines };
}

/** Whether the lines at a gap are most of a block, or nothing but lines of it. */
function isPartOf(strangers: string[], block: string[]): boolean {
  const shared = strangers.length - without(strangers, block).length;
  return shared > 0 && (shared === strangers.length || shared > block.filter(isTelling).length / 2);
}

/** Inserts among the other lines at a gap, where the working tree has the block. */
function insertInOrder(
  gap: Place,
  lines: string[],
  onto: string[],
  guide: Guide,
  usual: number,
): Splice | undefined {
  const { at, block } = guide.hunk.result;
  const [above, below] = [guide.lines.slice(0, at), guide.lines.slice(at + block.length)];
  const stretch = onto.slice(gap.start, gap.end);
  if (isPartOf(without(gap.strangers, [...above, ...below]), lines)) {
    // Some of the block's lines were staged or committed by hand.
    const completes = gap.firmStart && gap.firmEnd && isSubsequence(stretch, lines);
    return completes ? { start: gap.start, end: gap.end, lines } : undefined;
  }
  const [inAbove, inBelow] = [new Set(above.filter(isTelling)), new Set(below.filter(isTelling))];
  const first = gap.start + stretch.findLastIndex((line) => inAbove.has(line) && !inBelow.has(line)) + 1;
  const firstBelow = stretch.findIndex((line) => inBelow.has(line) && !inAbove.has(line));
  const last = firstBelow < 0 ? gap.end : gap.start + firstBelow;

  // Between those two lie blank lines and brackets. Cut where both seams look as they do in the working tree.
  const seam = (upper?: string, lower?: string): string => `${upper ?? "\0"}\n${lower ?? "\0"}`;
  const seams = new Set([...guide.lines, undefined].map((line, i) => seam(guide.lines[i - 1], line)));
  const fit = (cut: number): number =>
    Number(seams.has(seam(onto[cut - 1], lines[0]))) + Number(seams.has(seam(lines.at(-1), onto[cut])));
  const cuts = Array.from({ length: last - first + 1 }, (_, i) => first + i);
  const [start = usual] = cuts.sort((a, b) => fit(b) - fit(a) || Math.abs(a - usual) - Math.abs(b - usual));
  return { start, end: start, lines };
}
