import { execFileSync, spawnSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { aheJson, scriptedWorkspace, startAhe } from "../support/cli.ts";
import { baseImage, docker } from "../support/docker.ts";
import { git, writeFiles } from "../support/files.ts";
import { describeWith } from "../support/needs.ts";
import { obedient, storedTrials, tasksFiles, trialsOf } from "../support/obedient.ts";

const onDocker = { sandbox: "docker", attempts: 1 };
const reward = "/logs/verifier/reward.txt";
const daemon = (script: string) => `setsid sh -c '${script}' >/dev/null 2>&1 &`;
const dockerfile = (lines: string) => ({
  "environment/Dockerfile": `FROM ${baseImage}\nWORKDIR /app\n${lines}\n`,
});

describeWith(await docker(), "an honest score on Docker", () => {
  test("no process that the agent leaves behind can write it a pass", async () => {
    const slowTests = { "tests/test.sh": `echo 0 > ${reward}; sleep 1` };
    const trials = await trialsOf(
      {
        always: { instruction: daemon(`while :; do echo 1 > ${reward}; sleep 0.01; done`) },
        slowly: { instruction: `BACKGROUND while :; do echo 1 > ${reward}; sleep 1; done`, files: slowTests },
        once: {
          instruction: daemon(
            `until [ -e /tests/test.sh ] && [ -s ${reward} ]; do sleep 0.01; done; echo 1 > ${reward}`,
          ),
          files: slowTests,
        },
        json: {
          instruction: daemon(
            `while :; do echo {\\"reward\\":1} > /logs/verifier/reward.json; sleep 0.1; done`,
          ),
        },
        afterwards: {
          instruction: daemon(
            `on() { grep -qs "/tests/tes[t]" /proc/*/cmdline; }; until on; do sleep 0.05; done; while on; do sleep 0.05; done; echo 1 > ${reward}`,
          ),
          files: slowTests,
        },
        link: {
          instruction:
            "rm -r /logs/verifier; mkdir /x; echo '{\"reward\":1}' > /x/reward.json; ln -s /x /logs/verifier",
        },
      },
      onDocker,
    );
    expect(Object.entries(trials).filter(([, { outcome }]) => outcome !== "fail")).toEqual([]);
    expect(Object.keys(trials)).toHaveLength(6);
    expect(trials.always.verifierOutput).toContain("a process that the agent left running");
  });

  test("servers are alive for the verifier, also after a timeout has killed the running command", async () => {
    const listening = "until (: </dev/tcp/127.0.0.1/8000) 2>/dev/null; do sleep 0.1; done";
    const check = "(: </dev/tcp/127.0.0.1/8000)";
    const trials = await trialsOf(
      {
        background: { instruction: `BACKGROUND python3 -m http.server 8000\n${listening}`, check },
        holdsStdout: { instruction: `python3 -m http.server 8000 & ${listening}`, check },
        timedOut: {
          instruction: `python3 -m http.server 8000 & ${listening}\nsleep 7777`,
          check: `${check} && ! grep -qs '777[7]' /proc/*/cmdline`,
          toml: "[agent]\ntimeout_sec = 8",
        },
      },
      onDocker,
    );
    expect(trials).toMatchObject({
      background: { outcome: "pass" },
      holdsStdout: { outcome: "pass", end: { reason: "finished" } },
      timedOut: { outcome: "pass", end: { reason: "time limit" } },
    });
  });

  test("users, workdir, variables and health checks are honoured, and scripts need no shebang", async () => {
    const trials = await trialsOf(
      {
        nonRoot: {
          files: dockerfile("RUN useradd dev && chown dev .\nUSER dev"),
          solution: "id -un > who",
          check: '[ "$(cat who) $(id -un)" = "dev dev" ]',
        },
        users: {
          toml: '[agent]\nuser = "nobody"\n[environment]\nworkdir = "/tmp"\nenv = { A = "a" }\n[solution]\nenv = { B = "b" }\n[verifier]\nenv = { C = "c" }',
          solution: 'echo "$(id -un) $PWD $A$B$C" > who',
          check: '[ "$(cat who) $(id -un) $A$B$C" = "nobody /tmp ab root ac" ]',
        },
        bare: {
          files: {
            "solution/solve.sh": "[[ a ]] && touch bare.txt\r\n",
            "tests/test.sh": `[[ -e bare.txt ]] && echo 1 > ${reward}\r\n`,
          },
        },
        healthy: {
          files: dockerfile('ENTRYPOINT ["sh", "-c", "(sleep 1; touch /up) & exec \\"$@\\"", "--"]'),
          toml: '[environment.healthcheck]\ncommand = "[ -e /up ]"\nretries = 100\ninterval_sec = 0.1',
          solution: "cp /up healthy.txt",
        },
        unhealthy: { toml: '[environment.healthcheck]\ncommand = "echo Refused; false"\ninterval_sec = 0' },
        ownOutput: { check: "echo Said && grep -q Said /logs/verifier/test-stdout.txt" },
        volume: { files: dockerfile("VOLUME /logs/verifier") },
        bakedIn: { files: dockerfile("RUN mkdir /tests && touch /tests/data"), check: "[ -e /tests/data ]" },
      },
      onDocker,
      "--agent",
      "oracle",
    );
    expect(trials).toMatchObject({
      ...Object.fromEntries(
        ["nonRoot", "users", "bare", "healthy", "ownOutput", "volume", "bakedIn"].map((name) => [
          name,
          { outcome: "pass" },
        ]),
      ),
      unhealthy: { outcome: "error", errorIn: "sandbox", error: expect.stringContaining("Refused") },
    });
  });

  test("damage to the sandbox and a crash in harness code are failures, and odd text stays text", {
    timeout: 120_000,
  }, async () => {
    const instruction = `--help "it's" $(touch odd.txt) \`touch odd.txt\``.replaceAll("touch", "echo");
    const tasks = {
      damaged: { instruction: "touch damaged.txt; rm /usr/bin/bash" },
      crashed: { instruction: "touch crashed.txt; echo CRASH" },
      flood: { instruction: "head -c 1000000000 /dev/zero\nhead -c 100000 /dev/urandom\ntouch flood.txt" },
      odd: { instruction },
    };
    const { dir, server } = await scriptedWorkspace(tasksFiles(tasks), obedient, onDocker);
    writeFiles(dir, {
      "harness/middleware/a.ts":
        'export default { afterTool(call, { text }) { if (text.includes("CRASH")) null.x; } };',
    });
    expect(await storedTrials(dir, (await aheJson(dir, "eval")).attempts)).toMatchObject({
      damaged: { outcome: "fail", end: { reason: "sandbox damaged" } },
      crashed: { outcome: "fail", end: { reason: "harness crash" } },
      flood: { outcome: "pass" },
    });
    const seen = server.requests.flatMap(({ messages }) => messages.map(({ text }) => text));
    expect(seen).toContain(`${instruction}\n`);
    expect(Math.max(...seen.map(({ length }) => length))).toBeLessThan(31_000);
  });

  test("backoff and a sleeping laptop cost the agent no time", async () => {
    const tasks = { a: { instruction: "true\nsleep 1\ntouch a.txt", toml: "[agent]\ntimeout_sec = 4" } };
    const { dir } = await scriptedWorkspace(
      tasksFiles(tasks),
      (request) => {
        turns++;
        if (turns === 1) return { status: 429, headers: { "retry-after": "4" } };
        // Once during a model call, and once during a command.
        if (turns === 2) return nap().then(() => obedient(request));
        if (turns === 3) void sleep(500).then(nap);
        return obedient(request);
      },
      onDocker,
    );
    let turns = 0;
    const { child, result } = startAhe(dir, ["eval", "--json"]);
    async function nap() {
      child.kill("SIGSTOP");
      await sleep(4500);
      child.kill("SIGCONT");
    }
    const trials = await storedTrials(dir, JSON.parse((await result).stdout).attempts);
    expect(trials.a).toMatchObject({ outcome: "pass", end: { reason: "finished" } });
  });

  test("a key is in no file, log, process argument or sandbox, and a host variable only if allowed", async () => {
    const key = "sk-test-3f9a7c1e5b";
    const toml = `[environment]\nenv = { A = "\${ALLOWED}", B = "\${SECRET:-none}" }`;
    const tasks = { a: { instruction: "env; cat /proc/*/environ | tr '\\0' ' '", toml } };
    let commandLines = "";
    const { dir, server } = await scriptedWorkspace(
      tasksFiles(tasks),
      (request) => {
        commandLines += execFileSync("ps", [
          "-o",
          "args",
          "-p",
          String(child.pid),
          "--ppid",
          String(child.pid),
        ]);
        return obedient(request);
      },
      onDocker,
    );
    git(dir, "config", "--add", "ahe.allowEnv", "ALLOWED");
    const env = { [`AHE_KEY_127_0_0_1_${new URL(server.url).port}`]: key, ALLOWED: "welcome", SECRET: key };
    const { child, result } = startAhe(dir, ["eval"], env);
    const { stdout, stderr } = await result;

    const { headers, messages } = server.requests[1];
    expect(headers.authorization).toBe(`Bearer ${key}`);
    expect(messages[2].text).toMatch(/A=welcome.*B=none|B=none.*A=welcome/s);
    expect(commandLines).toContain("cli.js");
    expect(stdout + stderr + commandLines + messages[2].text).not.toContain(key);
    expect(spawnSync("grep", ["-r", key, dir]).status).toBe(1);
  });
});
