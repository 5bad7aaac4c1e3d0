import type { Entry, ModelCall } from "../schema/journal.ts";
import { type Message, totalUsage, type Usage } from "../schema/message.ts";
import type { Step } from "../schema/trajectory.ts";
import { trajectoryOf } from "./from-journal.ts";

export interface AtifRun {
  id: string;
  agent: { name: string; version: string; model_name?: string };
  /** US dollars for one model call, if known. */
  cost(usage: Usage): Promise<number | undefined>;
}

interface Result {
  source_call_id?: string;
  content?: string;
  subagent_trajectory_ref?: { trajectory_id: string }[];
  extra?: object;
}

interface AtifStep {
  source: "system" | "user" | "agent";
  message: string;
  timestamp?: string;
  reasoning_content?: string;
  tool_calls?: { tool_call_id: string; function_name: string; arguments: Record<string, unknown> }[];
  observation?: { results: Result[] };
  metrics?: {
    prompt_tokens: number;
    completion_tokens: number;
    cached_tokens: number;
    cost_usd?: number;
    extra: object;
  };
  llm_call_count?: number;
  extra?: object;
}

interface Conversation {
  id: string;
  opening: Pick<ModelCall, "by" | "system" | "tools">;
  steps: AtifStep[];
  usages: Usage[];
}

export interface Atif {
  final_metrics: { total_cost_usd?: number };
}

/** A journal in the Agent Trajectory Interchange Format. Sub-agents and side questions are embedded trajectories. */
export async function atifOf(journal: Entry[], run: AtifRun): Promise<Atif> {
  const { instruction, steps } = trajectoryOf(journal);
  const requests = journal.filter((entry) => entry.type === "model");
  const epoch = journal.find((entry) => entry.type === "start")?.epoch ?? 0;
  const times = new Map(
    journal.flatMap((entry) => (entry.type === "reply" ? [[entry.id, epoch + entry.at]] : [])),
  );

  const main = open(run.id, requests.find(({ by }) => by === "main") ?? { by: "main" });
  main.steps.push({ source: "user", message: instruction, timestamp: new Date(epoch).toISOString() });
  const others = new Map<number, Conversation>();

  function conversationOf(request: ModelCall, step: Step): Conversation {
    if (request.by === "main") return main;
    const known = others.get(request.conversation);
    if (known) return known;
    const opened = open(`${run.id}-${request.conversation}`, request);
    others.set(request.conversation, opened);
    refer(main.steps.at(-1) as AtifStep, opened.id, step);
    return opened;
  }

  for (const step of steps) {
    const request = requests[step.number - 1];
    if (!request) {
      main.steps.push(commandsStep(step));
      continue;
    }
    const conversation = conversationOf(request, step);
    conversation.steps.push(...step.saw.map(seenStep));
    const time = times.get(request.id);
    if (!step.usage || time === undefined) continue;
    conversation.usages.push(step.usage);
    conversation.steps.push(replyStep(step, step.usage, time, await run.cost(step.usage)));
  }

  const embedded = [...others.values()];
  return {
    ...document(run, main, [main, ...embedded]),
    ...(embedded.length && { subagent_trajectories: embedded.map((other) => document(run, other, [other])) }),
  };
}

function open(id: string, opening: Conversation["opening"]): Conversation {
  return {
    id,
    opening,
    steps: opening.system ? [{ source: "system", message: opening.system }] : [],
    usages: [],
  };
}

/** Ties a sub-agent to the call that started it. A side question has no call. */
function refer(parent: AtifStep, trajectory_id: string, { by, saw }: Step): void {
  parent.observation ??= { results: [] };
  const { results } = parent.observation;
  const resultOf = (id?: string): Result | undefined =>
    results.find(({ source_call_id }) => id && source_call_id === id);
  const id = parent.tool_calls?.find(
    (call) =>
      by === `agents/${call.function_name}.md` &&
      call.arguments.task === saw[0]?.text &&
      !resultOf(call.tool_call_id)?.subagent_trajectory_ref,
  )?.tool_call_id;
  const reference = { source_call_id: id, subagent_trajectory_ref: [{ trajectory_id }] };
  const result = resultOf(id);
  if (result) Object.assign(result, reference);
  else results.push(reference);
}

/** ATIF can't say that middleware rewrote an earlier reply or result, so the new wording is a system step. */
function seenStep(message: Message): AtifStep {
  if (message.role === "user") return { source: "user", message: message.text };
  const calls =
    message.role === "assistant" ? message.calls.map(({ name, input }) => ({ name, input })) : undefined;
  return { source: "system", message: message.text, extra: { rewritten: message.role, calls } };
}

function replyStep(step: Step, usage: Usage, time: number, cost_usd: number | undefined): AtifStep {
  const { text, reasoning, calls, commands, notes } = step;
  const results = calls.flatMap(({ result }, index) =>
    result
      ? { source_call_id: callId(step, index), content: result.text, extra: { is_error: result.isError } }
      : [],
  );
  return {
    source: "agent",
    message: text,
    timestamp: new Date(time).toISOString(),
    reasoning_content: reasoning || undefined,
    tool_calls: calls.length
      ? calls.map(({ name, input }, index) => ({
          tool_call_id: callId(step, index),
          function_name: name,
          arguments:
            typeof input === "object" && input && !Array.isArray(input) ? { ...input } : { invalid: input },
        }))
      : undefined,
    observation: results.length ? { results } : undefined,
    metrics: {
      prompt_tokens: usage.input,
      completion_tokens: usage.output,
      cached_tokens: usage.cacheRead,
      cost_usd,
      extra: { cache_creation_input_tokens: usage.cacheWrite },
    },
    llm_call_count: 1,
    extra: { step: step.number, commands, notes },
  };
}

/** What ran with no model, such as the oracle's script. */
function commandsStep(step: Step): AtifStep {
  const { commands, notes } = step;
  return {
    source: "agent",
    message: "",
    tool_calls: commands.map(({ command }, index) => ({
      tool_call_id: callId(step, index),
      function_name: "shell",
      arguments: { command },
    })),
    observation: {
      results: commands.map(({ result }, index) => ({
        source_call_id: callId(step, index),
        content: result && result.stdout + result.stderr,
        extra: { exit_code: result?.exitCode },
      })),
    },
    llm_call_count: 0,
    extra: { notes },
  };
}

/** Some servers give every call the same id. */
function callId({ number }: Step, index: number): string {
  return `call-${number}-${index + 1}`;
}

/** The totals are those of all the `counted` conversations. */
function document(run: AtifRun, { id, opening, steps }: Conversation, counted: Conversation[]): Atif {
  const usage = totalUsage(counted.flatMap(({ usages }) => usages));
  const costs = counted.flatMap(({ steps }) =>
    steps.flatMap(({ metrics }) => (metrics ? [metrics.cost_usd] : [])),
  );
  const atif = {
    schema_version: "ATIF-v1.7",
    session_id: run.id,
    trajectory_id: id,
    agent: {
      ...run.agent,
      name: opening.by === "main" ? run.agent.name : opening.by,
      tool_definitions: opening.tools?.map((tool) => ({ type: "function", function: tool })),
    },
    steps: steps.map((step, index) => ({ step_id: index + 1, ...step })),
    final_metrics: {
      total_prompt_tokens: usage.input,
      total_completion_tokens: usage.output,
      total_cached_tokens: usage.cacheRead,
      total_cost_usd: totalCost(costs),
      total_steps: steps.length,
    },
  };
  return atif;
}

/** Undefined if any part is unknown, or there is none. */
export function totalCost(costs: (number | undefined)[]): number | undefined {
  if (!costs.length || costs.includes(undefined)) return undefined;
  return costs.reduce((sum = 0, cost = 0) => sum + cost, 0);
}
