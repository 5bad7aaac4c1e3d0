import { expect, test } from "vitest";
import { aheJson, configure } from "../support/cli.ts";
import { docker } from "../support/docker.ts";
import { tempRepository } from "../support/files.ts";
import { describeWith } from "../support/needs.ts";

async function checkStarterTasks(sandbox: string, fewest: number) {
  const dir = tempRepository();
  await aheJson(dir, "init", "--sandbox", sandbox);
  configure(dir, { attempts: 1 });
  for (const [agent, wanted] of [
    ["oracle", "pass"],
    ["nop", "fail"],
  ]) {
    const { attempts } = await aheJson(dir, "eval", "--agent", agent);
    expect(attempts.filter(({ outcome }) => outcome !== wanted)).toEqual([]);
    expect(attempts.length).toBeGreaterThanOrEqual(fewest);
  }
}

test(
  "twelve or more starter tasks pass with oracle and fail with nop in the embedded sandbox",
  { timeout: 180_000 },
  () => checkStarterTasks("embedded", 12),
);

describeWith(await docker(), "starter tasks on Docker", () => {
  test("twenty or more pass with oracle and fail with nop", { timeout: 600_000 }, () =>
    checkStarterTasks("docker", 20),
  );
});
