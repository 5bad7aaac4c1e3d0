import { setTimeout as sleep } from "node:timers/promises";
import PQueue from "p-queue";
import { awakeMs } from "../clock.ts";

/** Admits calls to one model at one endpoint: any number at first, fewer after a rate limit, then more again. */
export class Throttle {
  /** When a call last succeeded, by `awakeMs()`. */
  lastSuccess = Number.NEGATIVE_INFINITY;
  readonly #queue = new PQueue();
  #limit = Number.POSITIVE_INFINITY;
  #lowerings = 0;
  #pausedUntil = 0;

  /**
   * `call` uses `slowDown` to report a rate limit, with the pause that the server asked for.
   * A call with more retries goes first, so that none starves and a lasting outage is noticed in time.
   */
  run<T>(
    call: (slowDown: (pauseMs: number) => void) => Promise<T>,
    signal: AbortSignal,
    retries: number,
  ): Promise<T> {
    return this.#queue.add(
      async () => {
        while (performance.now() < this.#pausedUntil) {
          await sleep(this.#pausedUntil - performance.now(), undefined, { signal });
        }
        const lowerings = this.#lowerings;
        return call((pauseMs) => {
          this.#pausedUntil = Math.max(this.#pausedUntil, performance.now() + pauseMs);
          // Calls that were sent together are refused together, and count as one refusal.
          if (lowerings !== this.#lowerings) return;
          this.#lowerings++;
          this.#setLimit(Math.min(this.#limit, this.#queue.pending) / 2);
        });
      },
      { signal, priority: retries },
    );
  }

  /** Admits one more call at once for each full set of calls that succeeds. */
  succeeded(): void {
    this.lastSuccess = awakeMs();
    this.#setLimit(this.#limit + 1 / this.#limit);
  }

  #setLimit(limit: number): void {
    this.#limit = Math.max(1, limit);
    this.#queue.concurrency = Math.floor(this.#limit);
  }
}
