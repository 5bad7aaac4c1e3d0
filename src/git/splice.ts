import { depthAt } from "./hunks.ts";
import {
  countLines,
  derivesFrom,
  isPartOf,
  isSubsequence,
  isTelling,
  type Splice,
  without,
} from "./lines.ts";
import { hasRoom, type Located, type Place } from "./locate.ts";

/** Another version of the text, and the same hunk as it lies there. */
interface Guide {
  lines: string[];
  hunk: Located;
}

/** How to make a hunk in a text that holds its base side, if that can be done safely. */
export function spliceFor(hunk: Located, onto: string[], guide?: Guide): Splice | undefined {
  const { base } = hunk;
  const lines = hunk.result.block;
  if (base.found === "whole") return { start: base.at, end: base.at + base.block.length, lines };
  if (!hasRoom(hunk)) return undefined;
  const insertAt = (start: number): Splice => ({ start, end: start, lines });
  const usual = base.firmEnd ? base.end : base.start;
  if (!guide) return isPartOf(base.strangers, lines) ? undefined : insertAt(usual);
  const { found, at, block } = guide.hunk.result;
  if (guide.hunk.holds !== "result" || found !== "whole") {
    return derivesFrom(base.strangers, lines.filter(isTelling)) ? undefined : insertAt(usual);
  }

  const [above, below] = [guide.lines.slice(0, at), guide.lines.slice(at + block.length)];
  if (!isPartOf(without(base.strangers, [...above, ...below]), lines)) {
    return insertAt(bestCut(base, onto, { above, block: lines, below }, usual));
  }
  // Some of the block's lines were staged or committed by hand.
  const completes = base.firmStart && base.firmEnd && isSubsequence(onto.slice(base.start, base.end), lines);
  return completes ? { start: base.start, end: base.end, lines } : undefined;
}

/** Where among the other lines at a gap a block must go to stand as it does in the guide. */
function bestCut(
  gap: Place,
  onto: string[],
  { above, block, below }: Record<"above" | "block" | "below", string[]>,
  usual: number,
): number {
  const guide = [...above, ...block, ...below];
  const [inGuide, inOnto] = [countLines(guide), countLines(onto)];
  const strangers = new Set(gap.strangers);
  const marks = (side: string[]): Set<string> =>
    new Set(side.filter((line) => strangers.has(line) && inGuide.get(line) === 1 && inOnto.get(line) === 1));
  const [marksAbove, marksBelow] = [marks(above), marks(below)];
  if (marksAbove.size + marksBelow.size === 0) return usual;
  const stretch = onto.slice(gap.start, gap.end);
  const first = gap.start + stretch.findLastIndex((line) => marksAbove.has(line)) + 1;
  const firstBelow = stretch.findIndex((line) => marksBelow.has(line));
  const last = firstBelow < 0 ? gap.end : gap.start + firstBelow;

  // Between those two lie blank lines and brackets. Cut where both seams look as they do in the guide.
  const seam = (upper?: string, lower?: string): string => `${upper ?? "\0"}\n${lower ?? "\0"}`;
  const seams = new Set([...guide, undefined].map((line, i) => seam(guide[i - 1], line)));
  const fit = (cut: number): number =>
    Number(seams.has(seam(onto[cut - 1], block[0]))) + Number(seams.has(seam(block.at(-1), onto[cut])));

  // Lines that the guide lacks may be one function, which must not be cut in two.
  const isUnknown = (line: string): boolean => isTelling(line) && !inGuide.has(line);
  const [top, bottom] = [stretch.findIndex(isUnknown), stretch.findLastIndex(isUnknown)];
  const isSafe = (cut: number): boolean =>
    cut === usual ||
    ((cut <= gap.start + top || cut > gap.start + bottom) && depthAt(onto, cut) <= depthAt(block, 0));

  const cuts = Array.from({ length: last - first + 1 }, (_, i) => first + i).filter(isSafe);
  return cuts.sort((a, b) => fit(b) - fit(a) || Math.abs(a - usual) - Math.abs(b - usual))[0] ?? usual;
}
