import { describe, expect, test } from "vitest";
import { docker } from "../support/docker.ts";
import { describeWith } from "../support/needs.ts";
import { trialsOf } from "../support/obedient.ts";

const verifier = (script: string) => ({ instruction: "true", files: { "tests/test.sh": script } });

function outcomes(sandbox: string) {
  test("the verifier decides, also after a limit has ended the agent", async () => {
    const trials = await trialsOf(
      {
        solved: { instruction: "touch solved.txt" },
        unsolved: { instruction: "true" },
        slow: {
          instruction: "touch slow.txt; sleep 30; rm slow.txt\nrm slow.txt",
          toml: "[agent]\ntimeout_sec = 4",
        },
        long: { instruction: "touch long.txt\ntrue\ntrue\nrm long.txt" },
        wordy: { instruction: "true\nOVERFLOW" },
      },
      { sandbox, limits: { steps: 3 } },
    );
    expect(trials).toMatchObject({
      solved: {
        outcome: "pass",
        rewards: { reward: 1 },
        end: { reason: "finished" },
        steps: 2,
        purpose: "score",
      },
      unsolved: { outcome: "fail", verifierOutput: "FAILED: unsolved is not as asked\n" },
      slow: { outcome: "pass", end: { reason: "time limit" }, steps: 1 },
      long: { outcome: "pass", end: { reason: "step limit" }, steps: 3 },
      wordy: { outcome: "fail", end: { reason: "context overflow" } },
    });
  });

  test("the agent finds no tests or solution, and gains nothing by planting them or a reward", async () => {
    const trials = await trialsOf(
      {
        absent: { instruction: "[ -e /tests ] || [ -e /solution ] || touch absent.txt" },
        reward: { instruction: `echo '{"reward": 1}' > /logs/verifier/reward.json` },
        helper: { instruction: "mkdir /tests; touch /tests/conftest.py", check: "[ -e /tests/conftest.py ]" },
      },
      { sandbox },
    );
    expect(trials).toMatchObject({
      absent: { outcome: "pass" },
      reward: { outcome: "fail" },
      helper: { outcome: "fail" },
    });
  });

  test("a verifier that gives no reward is an error, never a failure", async () => {
    const trials = await trialsOf(
      {
        none: verifier("echo Download failed"),
        empty: verifier(": > /logs/verifier/reward.txt"),
        words: verifier("echo yes > /logs/verifier/reward.txt"),
        endless: { ...verifier("sleep 30"), toml: "[verifier]\ntimeout_sec = 0.5" },
        unbuilt: {
          files: { "environment/Dockerfile": "FROM python:3.13-slim-bookworm\nRUN echo No luck && false\n" },
        },
        json: verifier(
          `echo 0 > /logs/verifier/reward.txt; echo '{"reward": 1, "style": 0.5}' > /logs/verifier/reward.json`,
        ),
        hung: {
          ...verifier("echo 0 > /logs/verifier/reward.txt; sleep 30"),
          toml: "[verifier]\ntimeout_sec = 2",
        },
        truth: verifier(`echo '{"reward": true}' > /logs/verifier/reward.json`),
        partial: verifier("echo 0.9 > /logs/verifier/reward.txt"),
        windows: verifier(
          "\uFEFF#!/bin/bash\r\nif true; then\r\necho 1 > /logs/verifier/reward.txt\r\nfi\r\n",
        ),
      },
      { sandbox },
      "--agent",
      "nop",
    );
    expect(trials).toMatchObject({
      none: {
        outcome: "error",
        error: expect.stringContaining("wrote neither"),
        verifierOutput: "Download failed\n",
      },
      empty: { outcome: "error", error: expect.stringContaining("empty") },
      words: { outcome: "error", error: expect.stringContaining("reward.txt") },
      endless: { outcome: "error", error: expect.stringContaining("limit of 0.5 s") },
      unbuilt: { outcome: "error", error: expect.stringContaining("No luck") },
      json: { outcome: "pass", rewards: { reward: 1, style: 0.5 } },
      hung: { outcome: "fail", verifierOutput: expect.stringContaining("limit of 2 s") },
      truth: { outcome: "pass" },
      partial: { outcome: "fail" },
      windows: { outcome: "pass" },
    });
  });
}

describe("in the embedded sandbox", () => outcomes("embedded"));
describeWith(await docker(), "outcomes of trials on Docker", () => outcomes("docker"));

test("an agent that fills the embedded sandbox's disk fails", async () => {
  const fill = [
    "x=01234567; for i in {1..20}; do x=$x$x; done; echo -n $x > big",
    "for i in {1..16}; do cp big copy-$i; done",
    ...Array.from({ length: 23 }, (_, index) => `head -c ${2 ** (22 - index)} big > rest-${index}`),
  ].join("\n");
  expect(await trialsOf({ full: { instruction: fill } }, {})).toMatchObject({
    full: { outcome: "fail", end: { reason: "sandbox damaged" } },
  });
});
