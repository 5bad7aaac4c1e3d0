import { diffArrays } from "diff";

const BOM = "\xef\xbb\xbf";

/** Past this many differing lines, a diff costs quadratic time and the texts count as rewritten whole. */
const MAX_DIFFERENCE = 2000;

/** A file's bytes taken apart, so that lines compare equal however they were saved. */
export interface Text {
  bom: string;
  lines: string[];
  /** Each line's own end, which is empty for a last line that has none. */
  ends: string[];
  unterminated: boolean;
}

export interface Range {
  start: number;
  end: number;
}

export interface Hunk {
  base: Range;
  result: Range;
}

export interface Splice extends Range {
  lines: string[];
}

export function parseText(bytes: string): Text {
  const bom = bytes.startsWith(BOM) ? BOM : "";
  const parts = bytes.slice(bom.length).split(/(\r?\n)/);
  const lines = parts.filter((_, i) => i % 2 === 0);
  const ends = parts.filter((_, i) => i % 2 === 1);
  const unterminated = lines.at(-1) !== "";
  if (unterminated) ends.push("");
  else lines.pop();
  return { bom, lines, ends, unterminated };
}

/** The text's bytes after splices that are in order. New lines end as the text's do, or else as the source's. */
export function spliceText(text: Text, splices: Splice[], source: Text, unterminated: boolean): string {
  const usual = text.ends[0] || source.ends[0] || "\n";
  const kept = (start: number, end?: number): string[] =>
    text.lines.slice(start, end).map((line, i) => line + (text.ends[start + i] || usual));
  const pieces = splices.flatMap(({ start, lines }, i) => [
    ...kept(splices[i - 1]?.end ?? 0, start),
    ...lines.map((line) => line + (text.ends[start] || usual)),
  ]);
  const body = [...pieces, ...kept(splices.at(-1)?.end ?? 0)].join("");
  return text.bom + (unterminated ? body.replace(/\r?\n$/, "") : body);
}

/** Whether a line says something. Blank lines and closing brackets look alike everywhere. */
export function isTelling(line: string): boolean {
  return /[\w\x80-\xff]/.test(line);
}

export function startsAt(lines: string[], block: string[], start: number): boolean {
  return block.every((line, i) => lines[start + i] === line);
}

export function sameLines(a: string[], b: string[]): boolean {
  return a.length === b.length && startsAt(a, b, 0);
}

export function isSubsequence(part: string[], whole: string[]): boolean {
  let found = 0;
  for (const line of whole) if (line === part[found]) found++;
  return found === part.length;
}

export function countLines(lines: string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const line of lines) counts.set(line, (counts.get(line) ?? 0) + 1);
  return counts;
}

/** Takes away one equal line for each of the others. */
export function without(lines: string[], others: string[]): string[] {
  const left = countLines(others);
  return lines.filter((line) => {
    const count = left.get(line) ?? 0;
    left.set(line, count - 1);
    return count <= 0;
  });
}

export function sharedStart(a: string[], b: string[]): number {
  const first = a.findIndex((line, i) => line !== b[i]);
  return first < 0 ? a.length : first;
}

export function sharedEnd(a: string[], b: string[]): number {
  return sharedStart(a.toReversed(), b.toReversed());
}

export function diffLines(base: string[], result: string[]): Hunk[] {
  const start = sharedStart(base, result);
  const parts = diffArrays(base.slice(start), result.slice(start), { maxEditLength: MAX_DIFFERENCE });
  if (!parts) {
    const tail = sharedEnd(base.slice(start), result.slice(start));
    return [{ base: { start, end: base.length - tail }, result: { start, end: result.length - tail } }];
  }
  const hunks: Hunk[] = [];
  let inBase = start;
  let inResult = start;
  for (const { added, removed, count } of parts) {
    const hunk = {
      base: { start: inBase, end: added ? inBase : inBase + count },
      result: { start: inResult, end: removed ? inResult : inResult + count },
    };
    if (added || removed) hunks.push(hunk);
    inBase = hunk.base.end;
    inResult = hunk.result.end;
  }
  return joinHunks(hunks, (before, after) => before.base.end === after.base.start);
}

export function joinHunks(hunks: Hunk[], belongTogether: (before: Hunk, after: Hunk) => boolean): Hunk[] {
  const joined: Hunk[] = [];
  for (const { base, result } of hunks) {
    const last = joined.at(-1);
    if (last && belongTogether(last, { base, result })) {
      last.base.end = base.end;
      last.result.end = result.end;
    } else joined.push({ base: { ...base }, result: { ...result } });
  }
  return joined;
}

/** Whether one line reads like the other after a touch-up: most of their pairs of letters are the same. */
export function resembles(a: string, b: string): boolean {
  const [ours, theirs] = [letterPairs(a), letterPairs(b)];
  const shared = [...ours].filter((pair) => theirs.has(pair)).length;
  const extended = shared > 0 && shared >= 0.9 * Math.min(ours.size, theirs.size);
  return a === b || extended || 2 * shared > 0.6 * (ours.size + theirs.size);
}

function letterPairs(line: string): Set<string> {
  const text = Buffer.from(line, "latin1").toString().toLowerCase();
  const letters = text.replace(/[^\p{L}\p{N}]+/gu, " ").trim();
  return new Set(Array.from({ length: letters.length - 1 }, (_, i) => letters.slice(i, i + 2)));
}
