import { execFile } from "node:child_process";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { tempFolder } from "../support/files.ts";
import { startModelServer } from "../support/model-server.ts";
import { finish, roleOf, story } from "../support/story.ts";

function start(args: string[], env = {}) {
  const home = tempFolder();
  return promisify(execFile)(
    process.execPath,
    [resolve(import.meta.dirname, "../../dist/demo/start.js"), ...args],
    {
      env: { PATH: process.env.PATH, HOME: home, TMPDIR: home, ...env },
    },
  );
}

test("npm start with the user's own model prints the score, the evidence, why there is no diff, and what is next", async () => {
  const server = await startModelServer((request) =>
    roleOf(request) === "evolver" ? finish : story(request),
  );
  onTestFinished(server.close);
  const { stdout } = await start(["--model", "scripted", "--base-url", server.url]);
  expect(stdout).toMatch(
    /pass@1 0% \(0 of 5 .*## Evidence.*## No change\nThat is all.*Next: ahe round.*To go on: cd /s,
  );
  expect(stdout).not.toContain("tiny");
});

test("if the download is impossible it names the other ways, and picks no paid model", async () => {
  const server = await startModelServer(story);
  onTestFinished(server.close);
  const failed = start([], { HF_ENDPOINT: server.url, ANTHROPIC_API_KEY: "sk-test-unused" });
  await expect(failed).rejects.toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("npm start -- --model"),
  });
});
