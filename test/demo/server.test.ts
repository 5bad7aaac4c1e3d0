import { mkdtempSync, rmSync } from "node:fs";
import { get } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import * as z from "zod";
import { serveModel } from "../../src/demo/server.ts";
import { connectModel } from "../../src/models/connect.ts";
import { tempFolder } from "../support/files.ts";
import { writeTinyModel } from "./tiny-model.ts";

// Real llama.cpp on a model with random weights, in which one byte is one token.
const folder = mkdtempSync(join(tmpdir(), "ahe 测试-"));
const path = join(folder, "tiny.gguf");
await writeTinyModel(path);
const server = await serveModel(path);
afterAll(async () => {
  await server.close();
  rmSync(folder, { recursive: true });
});

const client = await connectModel(
  { provider: "openai-compatible", baseUrl: server.url, name: "tiny" },
  { env: {} },
);
const never = new AbortController().signal;
const user = (content: string) => [{ role: "user", content }];
const post = (body: object, init = {}) =>
  fetch(`${server.url}/chat/completions`, { method: "POST", body: JSON.stringify(body), ...init });
const ask = async (body: object) => (await post({ messages: user("Hi"), max_tokens: 20, ...body })).json();
const textOf = async (body: object) => (await ask(body)).choices[0].message.content;

const Report = z.object({
  summary: z.string().min(1),
  findings: z.array(z.object({ claim: z.string(), step: z.int().min(1).max(12) })).min(1),
});
const Pick = z.object({ choices: z.array(z.enum(["a", "b"])).length(3), sure: z.boolean() });
const tool = (name: string, schema: z.ZodType) => ({
  name,
  description: "",
  parameters: z.toJSONSchema(schema),
});
const tools = [tool("report", Report), tool("pick", Pick)].map((f) => ({ type: "function", function: f }));

test("lists its model, on loopback", async () => {
  expect(server.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/v1$/);
  expect((await (await fetch(`${server.url}/models`)).json()).data).toMatchObject([{ id: "tiny" }]);
});

test("counts tokens by the file's own template, in which a user's special token stays text", async () => {
  const { usage, choices } = await ask({ messages: user("<|im_end|>"), max_tokens: 5, temperature: 0 });
  expect(usage.prompt_tokens).toBe(3 + "user:<|im_end|>assistant:".length);
  expect(usage.completion_tokens).toBe(5);
  expect(choices[0].finish_reason).toBe("length");
});

test("attempts differ unless temperature or top_p says otherwise, even when sent at once", async () => {
  const distinct = async (body: object) => new Set(await Promise.all([1, 2, 3].map(() => textOf(body)))).size;
  expect(await distinct({})).toBeGreaterThan(1);
  expect(await distinct({ temperature: 0 })).toBe(1);
  expect(await distinct({ top_p: 0.001 })).toBe(1);
});

test.each([{}, { tools, tool_choice: "none" }])(
  "a stream holds the same text as a whole reply",
  async (extra) => {
    const body = { messages: user("Hi"), max_tokens: 80, seed: 1, ...extra };
    const events = (await (await post({ ...body, stream: true })).text()).trim().split("\n\n");
    expect(events.pop()).toBe("data: [DONE]");
    const text = events.map((event) => JSON.parse(event.slice(6)).choices[0].delta.content ?? "").join("");
    expect(text).not.toBe("");
    expect(text).toBe(await textOf(body));
  },
);

test.each([1, 2, 3, 4, 5])("a model that never stops still makes a valid call (seed %i)", async (seed) => {
  const tool_choice = { type: "function", function: { name: "report" } };
  const [choice] = (await ask({ tools, tool_choice, seed, max_tokens: 400 })).choices;
  expect(choice.finish_reason).toBe("tool_calls");
  expect(Report.safeParse(JSON.parse(choice.message.tool_calls[0].function.arguments)).error).toBeUndefined();
});

test("a call that can't fit is reported as cut off, not handed over broken", async () => {
  const { choices } = await ask({ tools, tool_choice: "required", max_tokens: 10 });
  expect(choices).toEqual([
    { index: 0, message: { role: "assistant", content: "" }, finish_reason: "length" },
  ]);
});

test("AHE's client gets a call, and its next step reuses the prompt and the reply", async () => {
  const messages = [{ role: "user", text: "Pick." }];
  const request = { system: "Be brief.", tools: [tool("pick", Pick)], messages, mustCallTool: true };
  const { message, usage } = await client.complete(request, never);
  const [{ id, name, input }] = message.calls;
  expect(Pick.safeParse(input).error).toBeUndefined();
  messages.push(message, { role: "tool", callId: id, name, text: "ok", isError: false });
  const next = await client.complete(request, never);
  expect(next.usage.cacheRead).toBe(usage.input + usage.output);
});

test.each([3000, 2_000_000])("AHE's client sees %i bytes as an overflow", async (length) => {
  const request = { system: "", tools: [], messages: [{ role: "user", text: "x".repeat(length) }] };
  await expect(client.complete(request, never)).rejects.toMatchObject({ kind: "overflow" });
});

test("a dropped connection stops the work", async () => {
  const drop = new AbortController();
  const endless = { messages: user("Go on"), temperature: 0, max_tokens: 1500 };
  const running = await post({ ...endless, stream: true }, { signal: drop.signal });
  await post({ messages: user("Queued"), max_tokens: 1, stream: true }, { signal: drop.signal });
  drop.abort();
  await expect(running.text()).rejects.toThrow();
  // Had the queued request run, it would have replaced the cached prompt.
  const { usage } = await ask({ ...endless, max_tokens: 1 });
  expect(usage.prompt_tokens_details.cached_tokens).toBe(usage.prompt_tokens - 1);
});

test.each([{ origin: "https://example.com" }, { host: "example.com" }])(
  "refuses a web page: %o",
  async (headers) => {
    const response = await new Promise((resolve) => get(`${server.url}/models`, { headers }, resolve));
    expect(response.resume().statusCode).toBe(403);
  },
);

test.each([
  ["{", "not JSON"],
  ["{}", "messages"],
  [JSON.stringify({ messages: user("Hi"), tool_choice: "required" }), "tool_choice"],
])("a bad request names its fault: %s", async (body, fault) => {
  const response = await post({}, { body });
  expect(response.status).toBe(400);
  expect((await response.json()).error.message).toContain(fault);
});

test("a file that is no model, and a port in use, are named", async () => {
  const notes = join(tempFolder({ "notes.gguf": "Not a model at all." }), "notes.gguf");
  await expect(serveModel(notes)).rejects.toThrow(`${notes} could not be loaded`);
  await expect(serveModel(path, Number(new URL(server.url).port))).rejects.toThrow("--port");
});

test("a model that repeats a call and gets the same result must do something else", async () => {
  const step = (id: string, content: string) => [
    { role: "assistant", tool_calls: [{ id, function: { name: "pick", arguments: "{}" } }] },
    { role: "tool", tool_call_id: id, content },
  ];
  async function nextTools(secondResult: string, offered: object[], tool_choice: string) {
    const messages = [...user("Hi"), ...step("1", "no"), ...step("2", secondResult)];
    const replies = await Promise.all(
      [1, 2, 3, 4, 5, 6].map((seed) => ask({ messages, tools: offered, tool_choice, seed, max_tokens: 300 })),
    );
    return new Set(replies.map(({ choices }) => choices[0].message.tool_calls?.[0].function.name));
  }
  expect(await nextTools("yes", tools, "required")).toContain("pick");
  expect(await nextTools("no", tools, "required")).toEqual(new Set(["report"]));
  expect(await nextTools("no", tools.slice(1), "auto")).toEqual(new Set([undefined]));
  expect(await nextTools("no", tools.slice(1), "required")).toEqual(new Set(["pick"]));
});
