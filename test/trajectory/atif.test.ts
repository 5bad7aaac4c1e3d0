import { expect, test } from "vitest";
import { atifOf } from "../../src/trajectory/atif.ts";
import { middleware, runHarness, shell } from "../support/harness.ts";

const run = { id: "t", agent: { name: "ahe", version: "1" }, cost: async () => 0.25 };

test("each run of a sub-agent is tied to its own call, and its cost counts", async () => {
  const scout = { name: "scout", input: { task: "Look." } };
  const files = { "agents/scout.md": "---\ndescription: Looks around.\n---\nYou scout." };
  const { journal } = await runHarness(files, { model: [[scout, scout], "First.", "Second."] });
  const atif = await atifOf(journal, run);
  const [first, second] = atif.subagent_trajectories;
  expect([first.steps.at(-1).message, second.steps.at(-1).message]).toEqual(["First.", "Second."]);
  expect(atif.steps[2].observation.results).toMatchObject([
    { content: "First.", subagent_trajectory_ref: [{ trajectory_id: first.trajectory_id }] },
    { content: "Second.", subagent_trajectory_ref: [{ trajectory_id: second.trajectory_id }] },
  ]);
  expect([atif.final_metrics.total_cost_usd, first.final_metrics.total_cost_usd]).toEqual([1, 0.25]);
});

test("a reply that middleware rewrote is shown both ways, and a limit loses no result", async () => {
  const files = {
    "middleware/edit.ts": middleware("afterModel: (reply) => ({ ...reply, text: 'Edited.' })"),
  };
  const { journal } = await runHarness(files, { model: [shell("a"), shell("b")], steps: 2 });
  expect((await atifOf(journal, run)).steps.slice(2)).toMatchObject([
    {
      source: "agent",
      message: "",
      observation: { results: [{ content: expect.stringContaining("ran: a") }] },
    },
    { source: "system", message: "Edited.", extra: { rewritten: "assistant" } },
    { source: "agent", observation: { results: [{ content: expect.stringContaining("ran: b") }] } },
  ]);
});
