import { defineConfig } from "vitest/config";

const benchmarks = { include: ["test/bench/*.bench.ts"], fileParallelism: false, testTimeout: 900_000 };

export default defineConfig(({ mode }) => ({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: ["test/support/build.ts"],
    testTimeout: 60_000,
    hookTimeout: 120_000,
    ...(mode === "bench" && benchmarks),
  },
}));
