/**
 * Starts the items in order, as long as the shares of those at work add up to 1 at most. After a failure none
 * is started, and it is thrown when the others have ended, so that work which is paid for can finish.
 */
export async function inParallel<T>(
  items: T[],
  shareOf: (item: T) => number,
  work: (item: T) => Promise<void>,
): Promise<void> {
  const running = new Map<Promise<void>, T>();
  const failures: unknown[] = [];
  // Asked anew each time, since a share may grow.
  const load = (): number => [...running.values()].reduce((sum, item) => sum + shareOf(item), 0);
  for (const item of items) {
    // With a little slack, or ten tenths wouldn't fit.
    while (running.size && load() + shareOf(item) > 1 + 1e-9) await Promise.race(running.keys());
    if (failures.length) break;

    const job = work(item)
      .catch((error) => void failures.push(error))
      .finally(() => running.delete(job));
    running.set(job, item);
  }
  await Promise.all(running.keys());
  if (failures.length) throw failures[0];
}
