import { createHash } from "node:crypto";
import type { ModelSettings } from "../schema/config.ts";

const official = {
  openai: { baseUrl: "https://api.openai.com/v1", variable: "OPENAI_API_KEY" },
  anthropic: { baseUrl: "https://api.anthropic.com/v1", variable: "ANTHROPIC_API_KEY" },
  google: {
    baseUrl: "https://generativelanguage.googleapis.com/v1beta",
    variable: "GOOGLE_GENERATIVE_AI_API_KEY",
  },
};
const googleAlias = "GEMINI_API_KEY";
const customPrefix = "AHE_KEY_";

/** Origins that their readable name alone tells apart: only the second form ends in a number. */
const plainOrigin = /^https:\/\/([a-z\d]+\.)*[a-z][a-z\d]*$|^http:\/\/(localhost|127\.0\.0\.1):\d+$/;

type Endpoint = Pick<ModelSettings, "provider" | "baseUrl">;

export function baseUrlOf({ provider, baseUrl }: Endpoint): string {
  if (baseUrl) return baseUrl;
  if (provider === "openai-compatible") throw new Error("An OpenAI-compatible server needs a baseUrl.");
  return official[provider].baseUrl;
}

/** The variable that holds an endpoint's key. No two origins share one, so a cloned ahe.json can't divert a key. */
export function keyVariable(endpoint: Endpoint): string {
  const { origin, host } = new URL(baseUrlOf(endpoint));
  const own = endpoint.provider === "openai-compatible" ? undefined : official[endpoint.provider];
  if (own && new URL(own.baseUrl).origin === origin) return own.variable;

  const readable = host.match(/[a-z\d]+/g)?.join("_") ?? "";
  const digest = createHash("sha256").update(origin).digest("hex").slice(0, 16);
  return customPrefix + (plainOrigin.test(origin) ? readable : `${readable}__${digest}`).toUpperCase();
}

/** Ignores letter case, as the environment does on Windows. */
export function isKeyVariable(name: string): boolean {
  const upper = name.toUpperCase();
  return upper.startsWith(customPrefix) || upper === googleAlias || isOfficialVariable(upper);
}

/** A provider's own endpoint always needs a key; another server may not. */
export function needsKey(endpoint: Endpoint): boolean {
  return isOfficialVariable(keyVariable(endpoint));
}

export interface Key {
  variable: string;
  /** Empty if the variable is not set. */
  value: string;
}

export function findKey(endpoint: Endpoint, env: NodeJS.ProcessEnv): Key {
  const read = (variable: string): Key => ({ variable, value: env[variable]?.trim() ?? "" });
  const key = read(keyVariable(endpoint));
  const alias = read(googleAlias);
  return key.variable === official.google.variable && !key.value && alias.value ? alias : key;
}

function isOfficialVariable(name: string): boolean {
  return Object.values(official).some(({ variable }) => variable === name);
}
