/**
 * Finds an edit's hunks in a third text. git's merge needs an unchanged line between two hunks. Here a hunk
 * is sought as a whole block, between the nearest lines that are unique in all three texts, so its
 * neighbours may change and a blank line or bracket is never mistaken for another.
 */
import { diffBlocks, diffLines, type Hunk, slidesOf } from "./hunks.ts";
import {
  countLines,
  isSubsequence,
  isTelling,
  type Range,
  sameLines,
  sharedEnd,
  sharedStart,
  startsAt,
  without,
} from "./lines.ts";

/** Many hunks in texts with few lines in common cost quadratic time. Past this many lines, the rest conflict. */
const MAX_SEARCHED = 500_000;

/** The stretch of the third text in which one side of a hunk has to be. */
export interface Place extends Range {
  block: string[];
  /** Whether the lines that led up to the block, or followed it, are still right outside this stretch. */
  firmStart: boolean;
  firmEnd: boolean;
  /** The stretch is the block and nothing else. */
  exact: boolean;
  /** `split`: other lines stand between the block's. `unclear`: it can't be told from a look-alike. */
  found: "whole" | "split" | "unclear" | "no";
  /** Where the block starts, if it is whole. */
  at: number;
  /** Telling lines in the stretch that were not the block's surroundings. */
  strangers: string[];
}

export interface Located {
  base: Place;
  result: Place;
  /** The side of the hunk that the third text holds. */
  holds: "base" | "result" | "neither";
}

type Anchor = Record<"base" | "result" | "onto", number>;

export function locate(base: string[], result: string[], onto: string[]): Located[] {
  const hunks = diffBlocks(base, result);
  const anchors = findAnchors(base, result, onto, hunks);
  let next = 0;
  let searched = 0;
  return hunks.map((hunk, i) => {
    while ((anchors[next]?.base ?? Infinity) < hunk.base.start) next++;
    const above = anchors[next - 1] ?? { base: -1, result: -1, onto: -1 };
    const below = anchors[next] ?? { base: base.length, result: result.length, onto: onto.length };
    if (searched > MAX_SEARCHED) return unplaced(base, result, hunk);
    searched += below.base - above.base + below.onto - above.onto;
    const window = onto.slice(above.onto + 1, below.onto);
    const find = (side: "base" | "result", lines: string[], { start, end }: Range): Place => {
      const [before, after] = [lines.slice(above[side] + 1, start), lines.slice(end, below[side])];
      return findPlace(before, lines.slice(start, end), after, window, above.onto + 1);
    };
    const attempt = (slid: Hunk): Located =>
      judge(find("base", base, slid.base), find("result", result, slid.result));
    const room = { start: hunks[i - 1]?.base.end ?? 0, end: hunks[i + 1]?.base.start ?? base.length };
    const attempts = slidesOf(hunk, base, result, room).map(attempt);
    return attempts.find(isWhole) ?? attempts.find(hasRoom) ?? attempts[0] ?? attempt(hunk);
  });
}

function unplaced(base: string[], result: string[], hunk: Hunk): Located {
  const nowhere = (lines: string[], { start, end }: Range): Place =>
    findPlace([], lines.slice(start, end), [], [], 0);
  return { base: nowhere(base, hunk.base), result: nowhere(result, hunk.result), holds: "neither" };
}

function isWhole(located: Located): boolean {
  if (located.holds === "neither") return false;
  const place = located[located.holds];
  return place.exact || place.found === "whole";
}

/** Whether new lines have a neighbour left to go by. With none, they belong inside something that is not there. */
export function hasRoom({ holds, base }: Located): boolean {
  return holds === "base" && base.block.length === 0 && (base.firmStart || base.firmEnd);
}

function findAnchors(base: string[], result: string[], onto: string[], hunks: Hunk[]): Anchor[] {
  const counts = [base, result, onto].map(countLines);
  const isUnique = (line: string): boolean =>
    isTelling(line) && counts.every((count) => count.get(line) === 1);
  const changed = new Set(hunks.flatMap((hunk) => base.slice(hunk.base.start, hunk.base.end)));
  const isAnchor = (line: string): boolean => isUnique(line) && !changed.has(line);
  const candidates = base.filter(isAnchor);
  const moved = new Set(
    diffLines(candidates, onto.filter(isAnchor)).flatMap((hunk) =>
      candidates.slice(hunk.base.start, hunk.base.end),
    ),
  );
  const [inBase, inResult, inOnto] = [base, result, onto].map(
    (lines) => new Map(lines.map((line, i) => [line, i])),
  );
  return candidates
    .filter((line) => !moved.has(line))
    .map((line) => ({
      base: inBase?.get(line) ?? 0,
      result: inResult?.get(line) ?? 0,
      onto: inOnto?.get(line) ?? 0,
    }));
}

function findPlace(
  before: string[],
  block: string[],
  after: string[],
  window: string[],
  offset: number,
): Place {
  const [head, tail] = [sharedStart(before, window), sharedEnd(after, window)];
  // Where both sides claim the same line, it is evidence for neither.
  const contested = head + tail > window.length;
  const firmStart = head === before.length && !contested;
  const firmEnd = tail === after.length && !contested;
  const [start, end] = [firmStart ? head : 0, window.length - (firmEnd ? tail : 0)];
  const stretch = window.slice(start, end);
  const [looseBefore, looseAfter] = [firmStart ? [] : before, firmEnd ? [] : after];
  const strangers = without(stretch, [...looseBefore, ...looseAfter]).filter(isTelling);
  const exact = firmStart && firmEnd && sameLines(stretch, block);
  const place = { block, firmStart, firmEnd, exact, strangers, start: offset + start, end: offset + end };
  const outcome = (found: Place["found"], at = 0): Place => ({ ...place, found, at: place.start + at });
  if (exact) return outcome("whole");
  if (block.length === 0) return outcome("no");

  const expected = occurrences([...looseBefore, ...block, ...looseAfter], block);
  const actual = occurrences(stretch, block);
  const telling = block.filter(isTelling);
  if (telling.length > 0 && actual.length === expected.length) {
    return outcome("whole", actual[expected.indexOf(looseBefore.length)]);
  }
  const atEdge = actual.find(
    (at) => (firmStart && at === 0) || (firmEnd && at + block.length === stretch.length),
  );
  if (atEdge !== undefined && actual.length >= expected.length) return outcome("whole", atEdge);
  if (telling.length === 0) return outcome("no");
  if (actual.length > 0) return outcome("unclear");
  return outcome(isSubsequence(block, stretch) && without(telling, strangers).length === 0 ? "split" : "no");
}

function occurrences(lines: string[], block: string[]): number[] {
  return [...lines.keys()].filter((at) => at + block.length <= lines.length && startsAt(lines, block, at));
}

function judge(base: Place, result: Place): Located {
  const holds = (side: Located["holds"]): Located => ({ base, result, holds: side });
  if (base.exact) return holds("base");
  if (result.exact) return holds("result");
  if (base.found === "unclear" || result.found === "unclear") return holds("neither");
  const [hasBase, hasResult] = [base.found !== "no", result.found !== "no"];
  if (hasBase !== hasResult) return holds(hasBase ? "base" : "result");
  if (hasBase) {
    // One side's lines are often among the other's, as when a blank line became a paragraph.
    if (without(base.block.filter(isTelling), result.block).length === 0) return holds("result");
    return holds(without(result.block.filter(isTelling), base.block).length === 0 ? "base" : "neither");
  }
  if (base.block.length === 0) return holds("base");
  return holds(result.block.length === 0 ? "result" : "neither");
}
