import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { type Message, ModelReply } from "../../src/schema/message.ts";
import { connect, errorOf, inTurn, providers, request, signal } from "./fixture.ts";

const ls = { name: "shell", input: { command: "ls" } };

function followUp({ message }: ModelReply) {
  const results = message.calls.map(
    ({ id, name }, index): Message => ({
      role: "tool",
      callId: id,
      name,
      text: `result ${index}`,
      isError: false,
    }),
  );
  return { ...request, messages: [...request.messages, message, ...results] };
}

describe.each(providers)("%s", (provider) => {
  test("carries text, calls and signed reasoning through two turns", async () => {
    const { model, requests } = await connect(
      provider,
      inTurn({ reasoning: "Think.", text: "看看", calls: [ls, ls] }),
    );
    const reply = await model.complete(request, signal);
    expect(reply).toMatchObject({
      message: { text: "看看", calls: [ls, ls], reasoning: [{ text: "Think." }] },
      truncated: false,
    });
    expect(requests[0]).toMatchObject({
      model: model.settings.name,
      system: request.system,
      tools: request.tools,
    });

    const stored = ModelReply.parse(JSON.parse(JSON.stringify(reply)));
    expect(stored).toStrictEqual(reply);
    expect((await model.complete(followUp(stored), signal)).message.text).toBe("ok");
    expect(requests[1].messages).toEqual([
      { role: "user", text: "列出文件" },
      { role: "assistant", text: "看看", calls: [ls, ls] },
      { role: "tool", text: "result 0" },
      { role: "tool", text: "result 1" },
    ]);
  });

  test("is refused when reasoning is not carried back", async () => {
    const { model } = await connect(provider, inTurn({ reasoning: "Think.", calls: [ls] }));
    const reply = await model.complete(request, signal);
    delete reply.message.reasoning;
    delete reply.message.calls[0].opaque;
    expect(await errorOf(model.complete(followUp(reply), signal))).toMatchObject({
      kind: "request",
      message: expect.stringContaining("not carried back"),
    });
  });

  test("counts cached tokens within the input, and notes a cut-off reply", async () => {
    const usage = { input: 100, output: 7, cacheRead: 60, cacheWrite: provider === "anthropic" ? 30 : 0 };
    const { model } = await connect(provider, inTurn({ text: "Half", truncated: true, usage }));
    expect(await model.complete(request, signal)).toMatchObject({ usage, truncated: true });
  });

  test("hands over invalid arguments as text, and goes on", async () => {
    const { model } = await connect(
      provider,
      inTurn({ calls: [{ name: "shell", input: '{"command": "l' }] }),
    );
    const reply = await model.complete(request, signal);
    expect(reply.message.calls.map(({ input }) => input)).toEqual(['{"command": "l']);
    expect((await model.complete(followUp(reply), signal)).message.text).toBe("ok");
  });

  test("gets any history accepted, and loses none of its text", async () => {
    const { model, requests } = await connect(provider, inTurn());
    const text = fc.constantFrom("", " \n", "plain", "half \ud83d", "\udc00", "\\ud83d 😀");
    const id = fc.constantFrom("", "a", "b", "call_1", "functions.shell:0", "x".repeat(80));
    const name = fc.constantFrom("shell", "", "no such.tool");
    const input = fc.oneof(
      text,
      fc.constantFrom(null, 1, []),
      fc.dictionary(text, fc.array(text, { maxLength: 2 })),
    );
    const message = fc.oneof(
      fc.record({ role: fc.constant("user"), text }),
      fc.record({ role: fc.constant("tool"), callId: id, name, text, isError: fc.boolean() }),
      fc.record({
        role: fc.constant("assistant"),
        text,
        calls: fc.array(fc.record({ id, name, input }), { maxLength: 3 }),
        reasoning: fc.array(fc.record({ text }), { maxLength: 1 }),
      }),
    );
    const count = (messages) => JSON.stringify(messages.map(({ text }) => text)).split("plain").length;
    await fc.assert(
      fc.asyncProperty(text, fc.array(message, { maxLength: 8 }), async (system, messages) => {
        await model.complete({ ...request, system, messages }, signal);
        expect(count(requests.at(-1).messages)).toBe(count(messages));
      }),
      { seed: 1, numRuns: 60 },
    );
  });
});
