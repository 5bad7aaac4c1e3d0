import { join } from "node:path";
import * as z from "zod";
import { readDocument, writeDocument } from "./files.ts";
import { type Store, shortHash } from "./store.ts";

/** One held-out task tells nothing about whether a gain carries over. */
const FEWEST_HELD_OUT = 2;

const Split = z.object({ format: z.literal(1), heldOut: z.array(z.string()), evolving: z.array(z.string()) });
export type Split = z.infer<typeof Split>;

const splitPath = (store: Store): string => join(store.folder, "split.json");

/**
 * The stored split, with new tasks added so that the held-out share comes near `share`. A task that was
 * shown is never held out later. Only a share of 0 releases held-out tasks.
 */
export async function splitTasks(store: Store, names: string[], share: number): Promise<Split> {
  const stored = (await readDocument(splitPath(store), Split)) ?? { heldOut: [], evolving: [] };
  const present = new Set(names);
  const kept = stored.heldOut.filter((name) => share > 0 || !present.has(name));
  const decided = new Set([...kept, ...stored.evolving]);
  const fresh = names
    .filter((name) => !decided.has(name))
    .map((name) => ({ name, rank: shortHash(name) }))
    .sort((a, b) => (a.rank < b.rank ? -1 : 1))
    .map(({ name }) => name);

  const wanted = Math.floor(names.length * share + 1e-9);
  const missing =
    wanted < FEWEST_HELD_OUT ? 0 : Math.max(0, wanted - kept.filter((name) => present.has(name)).length);
  return {
    format: 1,
    heldOut: [...kept, ...fresh.slice(0, missing)],
    evolving: [...stored.evolving, ...fresh.slice(missing)],
  };
}

export function saveSplit(store: Store, split: Split): Promise<void> {
  return writeDocument(splitPath(store), split);
}
