import { diffArrays } from "diff";
import { isTelling, type Range, sharedEnd, sharedStart } from "./lines.ts";

/** Past this many differing lines, a diff costs quadratic time and the texts count as rewritten whole. */
const MAX_DIFFERENCE = 2000;

const MAX_SLIDE = 12;

export interface Hunk {
  base: Range;
  result: Range;
}

export function diffLines(base: string[], result: string[]): Hunk[] {
  const whole = { base: { start: 0, end: base.length }, result: { start: 0, end: result.length } };
  const differing = trim(whole, base, result);
  const { start } = differing.base;
  const parts = diffArrays(base.slice(start, differing.base.end), result.slice(start, differing.result.end), {
    maxEditLength: MAX_DIFFERENCE,
  });
  if (!parts) return [differing];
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
  return join(hunks, (before, after) => before.base.end === after.base.start);
}

/** Hunks as a person would see them: not broken up at blank lines and brackets. */
export function diffBlocks(base: string[], result: string[]): Hunk[] {
  const onlyFillerBetween = (before: Hunk, after: Hunk): boolean =>
    !base.slice(before.base.end, after.base.start).some(isTelling);
  return join(diffLines(base, result), onlyFillerBetween).map((hunk) => trim(hunk, base, result));
}

function join(hunks: Hunk[], belongTogether: (before: Hunk, after: Hunk) => boolean): Hunk[] {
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

function trim(hunk: Hunk, base: string[], result: string[]): Hunk {
  const from = base.slice(hunk.base.start, hunk.base.end);
  const to = result.slice(hunk.result.start, hunk.result.end);
  const head = sharedStart(from, to);
  return move(hunk, head, -sharedEnd(from.slice(head), to.slice(head)));
}

function move({ base, result }: Hunk, start: number, end: number): Hunk {
  return {
    base: { start: base.start + start, end: base.end + end },
    result: { start: result.start + start, end: result.end + end },
  };
}

/**
 * An added or removed block that repeats the lines beside it can be cut out in several ways, and most start in
 * the middle of a function or comment. This gives the best way within `room` in the base, then those that
 * differ from it only by blank lines.
 */
export function slidesOf(hunk: Hunk, base: string[], result: string[], room: Range): Hunk[] {
  const isAdded = hunk.base.start === hunk.base.end;
  if (!isAdded && hunk.result.start !== hunk.result.end) return [hunk];
  const [lines, { start, end }] = isAdded ? [result, hunk.result] : [base, hunk.base];
  const up = Math.min(MAX_SLIDE, hunk.base.start - room.start);
  const down = Math.min(MAX_SLIDE, room.end - hunk.base.end);
  const offsets = [0];
  for (let by = -1; by >= -up && lines[start + by] === lines[end + by]; by--) offsets.push(by);
  for (let by = 0; by < down && lines[start + by] === lines[end + by]; by++) offsets.push(by + 1);
  const cost = (by: number): number => cutCost(lines, start + by) + cutCost(lines, end + by);
  const [best = 0] = offsets.sort((a, b) => cost(a) - cost(b) || b - a);
  return offsets
    .filter((by) => lines.slice(start + Math.min(by, best), start + Math.max(by, best)).every(isBlank))
    .map((by) => move(hunk, by, by));
}

function isBlank(line: string | undefined): boolean {
  return !line?.trim();
}

/** Text parts best at the ends of a file, then at a blank line, and worst where it is deeply nested. */
function cutCost(lines: string[], at: number): number {
  if (at === 0 || at === lines.length) return 0;
  return 4 * depthAt(lines, at) + (isBlank(lines[at - 1]) || isBlank(lines[at]) ? 1 : 2);
}

/** How deeply nested the text is just before this line. */
export function depthAt(lines: string[], at: number): number {
  const next = lines.slice(at, at + MAX_SLIDE).find((line) => !isBlank(line)) ?? "x";
  return next.search(/\S/) + Number(/^\s*[)\]}]/.test(next));
}
