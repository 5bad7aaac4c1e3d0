import { describe, expect, test } from "vitest";
import { openBackend } from "../../src/sandbox/backends.ts";
import { conformance } from "./conformance.ts";
import { built, never, started } from "./fixtures.ts";

const backend = await openBackend("embedded");

describe("the embedded sandbox", () => {
  conformance(backend);

  test("has no network, Python, JavaScript or SQLite", async () => {
    const { run } = await started(backend);
    for (const name of ["curl", "python3", "js-exec", "node", "sqlite3"]) {
      const { exitCode, stderr } = await run(name);
      expect(exitCode, name).not.toBe(0);
      expect(stderr).not.toContain("bundle");
    }
  });

  test.each([
    ["x=a; while true; do x=$x$x; done", /limit/],
    [
      `awk 'BEGIN { s = "x"; while (i++ < 23) s = s s; s = s substr(s, 1, 8e6) "测"; while (1) a[n++] = toupper(s n) }'`,
      /memory/,
    ],
    ["printf %9000000s x > f; while cp f f$((i++)); do :; done; rm f*; false", /ENOSPC/],
    ["mkdir d; while mkdir e && mv d e/$(printf %0200d 0) && mv e d; do :; done; false", /too long/],
  ])("fails `%s`, and lives", async (command, cause) => {
    const { run, output } = await started(backend);
    const result = await run(`echo kept > kept; ${command}`);
    expect(result.exitCode).not.toBe(0);
    expect(result.stderr).toMatch(cause);
    expect(await output("cat kept")).toBe("kept\n");
  });

  test.each([
    ["USER nobody", "USER"],
    ["COPY --from=other a b", "COPY --from"],
    ["FROM other", "a second FROM"],
    ["RUN <<END", "RUN with a here-document"],
  ])("refuses `%s` by name", async (line, name) => {
    await expect(backend.prepare(built(line), never)).rejects.toThrow(
      `Dockerfile:2: the embedded sandbox does not support ${name}.`,
    );
  });

  test("refuses a command of over a megabyte, and says why", async () => {
    const { run } = await started(backend);
    expect(await run(`echo ${"x".repeat(1e6)}`)).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining("too large"),
    });
  });

  test("names a source that COPY can't find", async () => {
    await expect(backend.prepare(built("COPY ../absent /a"), never)).rejects.toThrow("finds no ../absent");
  });
});
