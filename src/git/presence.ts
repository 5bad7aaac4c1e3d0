import { diffBlocks } from "./hunks.ts";
import { derivesFrom, isPartOf, isSubsequence, isTelling, parseText } from "./lines.ts";
import { type Located, locate } from "./locate.ts";
import { isText, linesOf, remnantsOf } from "./merge.ts";
import { type File, type FileEdit, sameFile, type Updates } from "./objects.ts";

export type Presence = "present" | "absent" | "edited";

/** An edit that wrote a line, and the lines that it put it in place of. */
interface Author {
  edit: FileEdit;
  replaced: string[];
}

/** By path and line. */
export type Authors = Map<string, Author[]>;

export function authorsOf(edits: FileEdit[]): Authors {
  const authors: Authors = new Map();
  for (const edit of edits) {
    const [base, result] = [linesOf(edit.base), linesOf(edit.result)];
    for (const hunk of diffBlocks(base, result)) {
      const author = { edit, replaced: base.slice(hunk.base.start, hunk.base.end).filter(isTelling) };
      for (const line of new Set(result.slice(hunk.result.start, hunk.result.end))) {
        const key = `${edit.path}\0${line}`;
        authors.set(key, [...(authors.get(key) ?? []), author]);
      }
    }
  }
  return authors;
}

/** Whether these files hold an edit. `authors` keeps other edits' similar lines from passing for its own. */
export function presenceOf(edit: FileEdit[], files: Updates, authors?: Authors): Presence {
  return overall(edit.map((file) => presenceInFile(file, files.get(file.path), authors)));
}

function overall(parts: Presence[]): Presence {
  const [first = "present"] = parts;
  return parts.every((part) => part === first) ? first : "edited";
}

function presenceInFile(edit: FileEdit, file: File | undefined, authors?: Authors): Presence {
  const { base, result } = edit;
  if (sameFile(file, result)) return "present";
  if (!file || !result || sameFile(file, base)) return "absent";
  if (![base, result, file].every((version) => !version || isText(version))) return "edited";
  const [from, to, text] = [parseText(base?.bytes ?? ""), parseText(result.bytes), parseText(file.bytes)];
  if (!base) {
    if (isSubsequence(to.lines, text.lines)) return "present";
    return text.lines.length === 0 ? "absent" : "edited";
  }
  const hunks = locate(from.lines, to.lines, text.lines);
  if (hunks.length === 0) {
    return file.mode === result.mode && text.unterminated === to.unterminated ? "present" : "absent";
  }

  const wasRewritten = (block: string[], remnants: string[]): boolean => {
    const others = (line: string): Author[] =>
      authors?.get(`${edit.path}\0${line}`)?.filter((author) => author.edit !== edit) ?? [];
    if ([...new Set(remnants.flatMap(others))].some(({ replaced }) => isPartOf(replaced, block))) return true;
    const byHand = remnants.filter((line) => others(line).length === 0);
    return derivesFrom(byHand, block);
  };
  const presenceOfHunk = (hunk: Located): Presence => {
    if (hunk.holds === "neither") return "edited";
    const [gone, held] = hunk.holds === "base" ? [hunk.result, from] : [hunk.base, to];
    const remnants = remnantsOf(gone, hunk[hunk.holds], held.lines, text.lines);
    const block = gone.block.filter(isTelling);
    if (wasRewritten(block, remnants)) return "edited";
    return hunk.holds === "result" ? "present" : "absent";
  };
  const telling = hunks.filter((hunk) =>
    [...hunk.base.block, ...hunk.result.block].some((line) => line.trim()),
  );
  return overall((telling.length > 0 ? telling : hunks).map(presenceOfHunk));
}
