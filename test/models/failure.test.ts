import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { connectModel } from "../../src/models/connect.ts";
import { keyVariable } from "../../src/models/keys.ts";
import { connect, errorOf, inTurn, providers, request, serve, signal } from "./fixture.ts";

describe.each(providers)("%s", (provider) => {
  test.each([
    { status: 429 },
    { status: 500 },
    { status: 529, message: "Overloaded" },
    { status: 502, body: "<html>Bad gateway</html>" },
    { events: [] },
    { events: ["{not json"] },
    { fault: "drop" },
    { fault: "cutOff" },
    { fault: "streamError" },
  ])("retries after %j and keeps nothing of the failed try", async (fault) => {
    const { model, requests } = await connect(provider, inTurn(fault));
    expect((await model.complete(request, signal)).message).toMatchObject({ text: "ok", calls: [] });
    expect(requests).toHaveLength(2);
  });

  test("retries a stream that stalls", async () => {
    const { model } = await connect(provider, inTurn({ fault: "stall" }), {}, { nextTokenMs: 50 });
    expect((await model.complete(request, signal)).message.text).toBe("ok");
  });

  test("ends as timeLimit while tokens still arrive", async () => {
    const { model, requests } = await connect(provider, inTurn({ text: "Slow words", dripMs: 15 }));
    expect(await errorOf(model.complete(request, signal, 10))).toMatchObject({ kind: "timeLimit" });
    expect(requests).toHaveLength(1);
  });

  test.each([{ fault: "silence" }, { fault: "stall" }, { status: 429, headers: { "retry-after": "500" } }])(
    "aborts with the signal's reason, and hangs up, during %j",
    async (fault) => {
      const { model, requests } = await connect(provider, () => fault);
      const controller = new AbortController();
      const errors = [1, 2].map(() => errorOf(model.complete(request, controller.signal)));
      await vi.waitUntil(() => requests.length, { interval: 10, timeout: 10_000 });
      errors.push(errorOf(model.complete(request, controller.signal)));
      controller.abort("cancelled");
      errors.push(errorOf(model.complete(request, controller.signal)));
      expect(await Promise.all(errors)).toEqual(Array(4).fill("cancelled"));
      await Promise.all(requests.map(({ closed }) => closed));
    },
  );

  test("survives a cancel at any point of a call", async () => {
    const { model } = await connect(provider, () => ({ text: "ok" }));
    for (let ticks = 0; ticks < 20; ticks++) {
      const controller = new AbortController();
      const outcome = model.complete(request, controller.signal).then(({ message }) => message.text, String);
      for (let tick = 0; tick < ticks; tick++) await new Promise(setImmediate);
      controller.abort("cancelled");
      expect(["ok", "cancelled"]).toContain(await outcome);
    }
  });

  test("names the endpoint when nothing listens", async () => {
    const { model, server } = await connect(provider, inTurn());
    await server.close();
    const error = await errorOf(model.complete(request, signal));
    expect(error.kind).toBe("unavailable");
    expect(error.message).toContain(server.url);
    expect(error.message).toContain("Start the server");
  });

  test("sends its key, and hides it when the server echoes it", async () => {
    const key = "sk-a/b+c=secret";
    const echo = `Bad key ${key}, or ${encodeURIComponent(key)}`;
    const body = `{"echo":"${key.replace("/", "\\/")}"}`;
    const server = await serve(inTurn({ status: 401, message: echo }, { status: 400, body }));
    const variable = keyVariable(server.settings(provider));
    const model = await connectModel(server.settings(provider), { env: { [variable]: `${key}\r\n` } });
    const refused = await errorOf(model.complete(request, signal));
    const other = await errorOf(model.complete(request, signal));
    expect(JSON.stringify(server.requests[0].headers)).toContain(`${key}"`);
    expect(refused).toMatchObject({ kind: "unavailable", message: expect.stringContaining(variable) });
    expect(`${refused.stack} ${refused.cause} ${other.stack} ${other.cause}`).not.toContain("secret");
  });

  test("follows no redirect", async () => {
    const elsewhere = await serve(inTurn());
    const headers = { location: `${elsewhere.url}/chat/completions` };
    const { model } = await connect(provider, () => ({ status: 307, headers }));
    expect(await errorOf(model.complete(request, signal))).toMatchObject({ kind: "unavailable" });
    expect(elsewhere.requests).toEqual([]);
  });
});

test.each([
  ["overflow", 400, "Your input exceeds the context window of this model."],
  ["overflow", 400, "prompt is too long: 213462 tokens > 200000 maximum"],
  [
    "overflow",
    400,
    "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).",
  ],
  ["overflow", 400, "request (9000 tokens) exceeds the available context size (8192 tokens)"],
  ["overflow", 500, "Context size has been exceeded."],
  ["overflow", 400, "This model's maximum context length is 4096 tokens."],
  ["overflow", 400, "the input length exceeds the context length"],
  ["overflow", 200, "However, the model is loaded with context length of only 32768 tokens"],
  ["overflow", 413, "Too large"],
  ["unavailable", 400, "API key not valid. Please pass a valid API key."],
  ["unavailable", 404, "model 'm' not found"],
  ["unavailable", 429, "insufficient_quota"],
  ["unavailable", 429, "GenerateRequestsPerDayPerProjectPerModel"],
  ["unavailable", 400, "Your credit balance is too low"],
  ["unavailable", 402, "Pay"],
  ["unavailable", 400, "Unsupported value: 'max' is not supported with this model."],
  ["unavailable", 500, "tools param requires --jinja flag"],
  ["unavailable", 200, "Unexpected endpoint or method."],
  ["request", 429, "Request too large for gpt-4o on tokens per min (TPM)"],
  ["request", 400, "Invalid schema for function 'shell'"],
])("%s at once: %i %s", async (kind, status, message) => {
  const { model, server } = await connect("openai-compatible", () => ({ status, message }));
  const error = await errorOf(model.complete(request, signal));
  expect(error.kind).toBe(kind);
  expect(error.message).toContain(`${server.url}: HTTP ${status} ${message}`);
  expect(server.requests).toHaveLength(1);
});

test.each([
  ["openai-compatible", { error: { message: "the request exceeds the available context size", code: 400 } }],
  ["openai-compatible", { error: "Reached context length of 32000 tokens" }],
  [
    "openai",
    {
      type: "error",
      sequence_number: 1,
      error: { type: "x", code: "context_length_exceeded", message: "No" },
    },
  ],
  ["anthropic", { type: "error", error: { type: "invalid_request_error", message: "prompt is too long" } }],
])("finds an overflow inside a stream of %s: %j", async (provider, event) => {
  const { model } = await connect(provider, inTurn({ events: [event] }));
  expect(await errorOf(model.complete(request, signal))).toMatchObject({ kind: "overflow" });
});

test("events in another format are reported at once, with the fix", async () => {
  const events = [{ type: "response.output_item.added", item: { type: "message", id: "a" } }];
  const { model, requests } = await connect("openai", inTurn({ events }));
  expect(await errorOf(model.complete(request, signal))).toMatchObject({
    kind: "unavailable",
    message: expect.stringMatching(/output_item.added.*"openai-compatible"/),
  });
  expect(requests).toHaveLength(1);
});

test("an error event of an unusual shape is retried", async () => {
  const { model } = await connect("openai-compatible", inTurn({ events: [{ error: "Busy" }] }));
  expect((await model.complete(request, signal)).message.text).toBe("ok");
});

test("a filtered prompt is refused, not passed off as an empty reply", async () => {
  const { model } = await connect(
    "google",
    inTurn({ events: [{ promptFeedback: { blockReason: "SAFETY" } }] }),
  );
  expect(await errorOf(model.complete(request, signal))).toMatchObject({ kind: "request" });
});

test("https to a plain server says what to check", async () => {
  const server = await serve(inTurn());
  const model = await connectModel(
    { ...server.settings(), baseUrl: server.url.replace("http", "https") },
    { env: {} },
  );
  expect((await errorOf(model.complete(request, signal))).message).toContain("http or https");
});

test("silence past the time limit is an outage, not timeLimit", async () => {
  const patience = { firstTokenMs: 60, outageMs: 30 };
  const { model } = await connect("openai-compatible", () => ({ fault: "silence" }), {}, patience);
  expect(await errorOf(model.complete(request, signal, 5))).toMatchObject({
    kind: "unavailable",
    message: expect.stringContaining("silent"),
  });
});

test("the wait for the first token may be longer than that between tokens", async () => {
  const { model, requests } = await connect(
    "anthropic",
    () => sleep(80, { text: "ok" }),
    {},
    { nextTokenMs: 40 },
  );
  await model.complete(request, signal);
  expect(requests).toHaveLength(1);
});

test("a request that fails while others would work is no outage, even if it is the only one", async () => {
  const script = ({ system }) => (system === "poison" ? { status: 500 } : { text: "ok" });
  const { model } = await connect("openai-compatible", script, {}, { doubtMs: 50 });
  expect(await errorOf(model.complete({ ...request, system: "poison" }, signal))).toMatchObject({
    kind: "request",
  });
});

test("an outage is sat out if the server has answered before, and reported soon if it never has", async () => {
  let failures = Number.POSITIVE_INFINITY;
  const script = () => (failures-- > 0 ? { status: 503 } : { text: "ok" });
  const { model } = await connect("openai-compatible", script, {}, { doubtMs: 10 });
  expect(await errorOf(model.complete(request, signal))).toMatchObject({ kind: "unavailable" });
  for (failures of [0, 20, 21]) expect((await model.complete(request, signal)).message.text).toBe("ok");
});

describe("rate limits", () => {
  test.each([
    { headers: { "retry-after": "3600" } },
    { headers: { "retry-after-ms": "3600000" } },
    { headers: { "retry-after": new Date(Date.now() + 3_600_000).toUTCString() } },
    { body: { error: { message: "You exceeded your current quota", details: [{ retryDelay: "3600s" }] } } },
  ])("a wait of an hour is reported, not sat out (%#)", async (fault) => {
    const { model } = await connect("google", inTurn({ status: 429, ...fault }));
    expect(await errorOf(model.complete(request, signal))).toMatchObject({
      kind: "unavailable",
      message: expect.stringMatching(/wait of (59|60) minutes/),
    });
    expect((await model.complete(request, signal)).message.text).toBe("ok");
  });

  test("Retry-After is waited out, and counts against neither duration nor time limit", async () => {
    const { model } = await connect(
      "openai-compatible",
      inTurn({ status: 429, headers: { "retry-after": "1" } }),
    );
    const started = performance.now();
    const { durationMs } = await model.complete(request, signal, 990);
    expect(performance.now() - started - durationMs).toBeGreaterThan(990);
  });

  test("concurrency falls to what the server allows, and recovers", async () => {
    let allowed = 2;
    let running = 0;
    let peak = 0;
    const { model, requests } = await connect("openai-compatible", async () => {
      if (running >= allowed) return { status: 429 };
      peak = Math.max(peak, ++running);
      await sleep(allowed === 2 ? 10 : 40);
      running--;
      return { text: "ok" };
    });
    const burst = (calls) =>
      Promise.all(Array.from({ length: calls }, () => model.complete(request, signal)));
    await burst(16);
    requests.length = 0;
    await burst(30);
    // Unthrottled, the first wave alone would be refused 28 times.
    expect(requests.length - 30).toBeLessThan(20);

    allowed = Infinity;
    await burst(60);
    expect(peak).toBeGreaterThan(5);
  });
});
