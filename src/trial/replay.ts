import { isDeepStrictEqual } from "node:util";
import type { Harness } from "../harness/read.ts";
import type { Answer, End, Entry } from "../schema/journal.ts";
import { drive } from "./drive.ts";

export interface Replay {
  /** The journal that this harness writes, as far as the recorded answers fit it. */
  journal: Entry[];
  /** The step at which it first does something else. Absent if it asks for the same things in the same order. */
  differsAt?: number;
}

/** Only what crosses a door counts, not which file asked for it or what was noted on the way. */
function crossing(entry: Entry | undefined): unknown {
  return entry?.type === "end" ? entry.reason : { ...entry, by: undefined };
}

/** Feeds a finished trial's answers to a harness, with no model and no sandbox. */
export async function replay(
  harness: Harness,
  recorded: Entry[],
  signal = new AbortController().signal,
): Promise<Replay> {
  const expected = recorded.filter((entry) => entry.type !== "note");
  const [start] = expected;
  if (start?.type !== "start" || expected.at(-1)?.type !== "end")
    throw new Error("Only a whole journal can be replayed.");

  const result: Replay = { journal: [] };
  let position = 0;
  const differ = (): void => {
    result.differsAt ??= Math.max(
      1,
      expected.slice(0, position + 1).filter(({ type }) => type === "model").length,
    );
  };

  async function next(): Promise<Answer | End> {
    const entry = expected[position];
    const cameThroughDoor =
      entry?.type === "reply" ||
      entry?.type === "output" ||
      (entry?.type === "end" && entry.reason !== "finished" && entry.reason !== "harness crash");
    if (cameThroughDoor && !result.differsAt) return entry;
    differ();
    return { type: "end", reason: "finished" };
  }

  function write(entry: Entry): void {
    if (result.differsAt) return;
    result.journal.push(entry);
    if (entry.type === "note") return;
    if (isDeepStrictEqual(crossing(entry), crossing(expected[position]))) position++;
    else differ();
  }

  await drive(harness, start, { next }, write, signal);
  return result;
}
