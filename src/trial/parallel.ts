import { setMaxListeners } from "node:events";

/** Works through the items in order, a few at once. The first failure stops the rest, and is thrown once they have. */
export async function inParallel<T>(
  items: T[],
  concurrency: number,
  cancelled: AbortSignal,
  work: (item: T, signal: AbortSignal) => Promise<void>,
): Promise<void> {
  const halt = new AbortController();
  const signal = AbortSignal.any([cancelled, halt.signal]);
  setMaxListeners(0, signal);
  const rest = items.values();
  async function lane(): Promise<void> {
    for (const item of rest) {
      if (signal.aborted) return;
      await work(item, signal).catch((error) => halt.abort(error));
    }
  }
  await Promise.all(Array.from({ length: Math.min(concurrency, items.length) }, lane));
  signal.throwIfAborted();
}
