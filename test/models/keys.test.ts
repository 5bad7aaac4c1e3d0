import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { connectModel } from "../../src/models/connect.ts";
import { findKey, isKeyVariable, keyVariable } from "../../src/models/keys.ts";
import { errorOf, providers, request, serve, signal } from "./fixture.ts";

afterEach(() => vi.unstubAllEnvs());

test.each([
  ["openai", undefined, /^OPENAI_API_KEY$/],
  ["anthropic", "https://API.anthropic.com:443/v1/", /^ANTHROPIC_API_KEY$/],
  ["google", undefined, /^GOOGLE_GENERATIVE_AI_API_KEY$/],
  ["openai-compatible", "https://openrouter.ai/api/v1", /^AHE_KEY_OPENROUTER_AI$/],
  ["openai", "http://127.0.0.1:8080/v1", /^AHE_KEY_127_0_0_1_8080$/],
  ["openai", "http://api.openai.com/v1", /^AHE_KEY_API_OPENAI_COM__[\dA-F]{16}$/],
  ["openai", "https://api.openai.com.example/v1", /^AHE_KEY_API_OPENAI_COM_EXAMPLE$/],
  ["openai", "https://api.anthropic.com/v1", /^AHE_KEY_API_ANTHROPIC_COM$/],
])("%s at %s reads %s", (provider, baseUrl, name) => {
  expect(keyVariable({ provider, baseUrl })).toMatch(name);
});

test("no two origins share a variable", () => {
  const host = fc
    .array(fc.constantFrom("a", "b", "1", "80", ".", "-", "_", "中", "localhost", "127.0.0.1", "[::1]"), {
      maxLength: 4,
    })
    .map((pieces) => pieces.join(""));
  const url = fc
    .tuple(fc.constantFrom("http://", "https://"), host, fc.constantFrom("", ":1", ":80", ":443"))
    .map((pieces) => pieces.join(""))
    .filter((text) => URL.canParse(text));
  const origins = new Map();
  fc.assert(
    fc.property(url, (baseUrl) => {
      const name = keyVariable({ provider: "openai", baseUrl });
      const { origin } = new URL(baseUrl);
      expect(name).toMatch(/^AHE_KEY_[A-Z\d_]+$/);
      expect(origins.get(name) ?? origin).toBe(origin);
      origins.set(name, origin);
    }),
    { seed: 1, numRuns: 3000 },
  );
});

test("key variables are told from others", () => {
  const keys = ["OPENAI_API_KEY", "anthropic_api_key", "GEMINI_API_KEY", "AHE_KEY_OPENROUTER_AI"];
  expect([...keys, "PATH", "AHE_KEYS"].filter(isKeyVariable)).toEqual(keys);
});

test("GEMINI_API_KEY is the second choice, for Google's own endpoint only", () => {
  const env = { GEMINI_API_KEY: "second" };
  expect(findKey({ provider: "google" }, env).value).toBe("second");
  expect(findKey({ provider: "google" }, { ...env, GOOGLE_GENERATIVE_AI_API_KEY: "first" }).value).toBe(
    "first",
  );
  expect(findKey({ provider: "google", baseUrl: "https://relay.example" }, env).value).toBe("");
});

test.each([undefined, " ", "secret\nsecond line", "secret“"])(
  "the key %j is refused on connecting",
  async (key) => {
    const { message } = await errorOf(
      connectModel({ provider: "openai", name: "m" }, { env: { OPENAI_API_KEY: key } }),
    );
    expect(message).toMatch(/OPENAI_API_KEY.*AHE: Choose Model/);
    expect(message).not.toContain("secret");
  },
);

test.each(providers)(
  "%s gives a custom endpoint no official key, and a 401 names its own",
  async (provider) => {
    const names = [
      "OPENAI_API_KEY",
      "ANTHROPIC_API_KEY",
      "ANTHROPIC_AUTH_TOKEN",
      "GOOGLE_GENERATIVE_AI_API_KEY",
    ];
    for (const name of names) vi.stubEnv(name, "official-secret");
    const server = await serve(() => ({ status: 401 }));
    const model = await connectModel(server.settings(provider));
    const error = await errorOf(model.complete(request, signal));
    expect(JSON.stringify(server.requests[0].headers)).not.toMatch(/secret|authorization|api-key/);
    expect(error.message).toContain(`Set ${keyVariable(model.settings)}`);
  },
);
