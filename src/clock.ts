const TICK_MS = 250;
/** A longer gap between two looks at the clock means that the process was not running. */
const SLEEP_MS = 2000;

let lastLook = performance.now();
let slept = 0;

/** Milliseconds for which this process has been awake. The system's clocks run on while a laptop sleeps. */
export function awakeMs(): number {
  const now = performance.now();
  if (now - lastLook > SLEEP_MS) slept += now - lastLook;
  lastLook = now;
  return now - slept;
}

setInterval(awakeMs, TICK_MS).unref();

/** Like `setTimeout`, by the time awake. Returns a function that cancels it. */
export function afterAwake(ms: number, act: () => void): () => void {
  const due = awakeMs() + ms;
  let timer: NodeJS.Timeout;
  function arm(): void {
    // A longer delay overflows and fires at once.
    timer = setTimeout(() => (awakeMs() >= due ? act() : arm()), Math.min(due - awakeMs(), 2 ** 31 - 1));
  }
  arm();
  return () => clearTimeout(timer);
}
