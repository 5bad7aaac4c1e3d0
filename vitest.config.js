import { defineConfig } from "vitest/config";

const benchmarks = { include: ["test/bench/*.bench.ts"], fileParallelism: false, testTimeout: 900_000 };

export default defineConfig(({ mode }) => ({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: ["test/support/build.ts"],
    // Most suites wait on other processes, so even two cores are better off with two at a time.
    maxWorkers: "100%",
    testTimeout: 60_000,
    hookTimeout: 120_000,
    ...(mode === "bench" && benchmarks),
  },
}));
