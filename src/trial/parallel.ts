/**
 * Starts the items in order, as long as the shares of those at work add up to 1 at most. After a failure none
 * is started, and it is thrown when the others have ended, so that work which is paid for can finish.
 */
export async function inParallel<T>(
  items: T[],
  shareOf: (item: T) => number,
  work: (item: T) => Promise<void>,
): Promise<void> {
  const running = new Set<Promise<void>>();
  const failures: unknown[] = [];
  let load = 0;
  for (const item of items) {
    const share = shareOf(item);
    // With a little slack, or ten tenths wouldn't fit.
    while (running.size && load + share > 1 + 1e-9) await Promise.race(running);
    if (failures.length) break;
    load += share;
    const job = work(item)
      .catch((error) => void failures.push(error))
      .finally(() => {
        load -= share;
        running.delete(job);
      });
    running.add(job);
  }
  await Promise.all(running);
  if (failures.length) throw failures[0];
}
