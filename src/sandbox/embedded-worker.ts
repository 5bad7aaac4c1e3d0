import { isMainThread, Worker } from "node:worker_threads";
import { killedExitCode } from "./output.ts";

/** Buffers lie outside the heap, so the process as a whole has a limit too. */
const resourceLimits = { maxOldGenerationSizeMb: 512 };
const maxMemoryMb = 1024;

/**
 * The interpreter runs in a thread of this child process. A thread alone would not do: when one large
 * allocation overruns its heap, V8 aborts the whole process. This main thread stays free to relay messages,
 * watch memory, and leave when the parent does.
 */
function supervise(): void {
  const answered = new Int32Array(new SharedArrayBuffer(4));
  const interpreter = new Worker(import.meta.filename, { workerData: answered, resourceLimits });
  interpreter.on("error", (error: NodeJS.ErrnoException) =>
    process.exit(error.code === "ERR_WORKER_OUT_OF_MEMORY" ? killedExitCode : 1),
  );
  interpreter.on("message", (message) => process.send?.(message));
  process.on("message", (message) => {
    interpreter.postMessage(message);
    Atomics.store(answered, 0, 1);
    Atomics.notify(answered, 0);
  });
  process.on("disconnect", () => process.exit());
  setInterval(() => {
    if (process.memoryUsage.rss() > maxMemoryMb * 2 ** 20) process.exit(killedExitCode);
  }, 50);
}

if (isMainThread) supervise();
else await import("./embedded-interpreter.ts");
