import { onTestFinished } from "vitest";
import { connectModel, defaultPatience } from "../../src/models/connect.ts";
import type { ModelError } from "../../src/models/model.ts";
import type { ModelSettings } from "../../src/schema/config.ts";
import type { ModelRequest } from "../../src/schema/message.ts";
import {
  type Script,
  type ScriptFault,
  type ScriptReply,
  startModelServer,
} from "../support/model-server.ts";
import type { Provider } from "./wire-formats.ts";

export const providers: Provider[] = ["openai-compatible", "openai", "anthropic", "google"];
export const signal = new AbortController().signal;

export const request: ModelRequest = {
  system: "Be brief.",
  tools: [
    {
      name: "shell",
      description: "Runs a command.",
      parameters: { type: "object", properties: { command: { type: "string" } }, required: ["command"] },
    },
  ],
  messages: [{ role: "user", text: "列出文件" }],
};

/** Gives these answers in turn, and then "ok". */
export function inTurn(...answers: (ScriptReply | ScriptFault)[]): Script {
  return () => answers.shift() ?? { text: "ok" };
}

export async function serve(script: Script) {
  const server = await startModelServer(script);
  onTestFinished(server.close);
  return server;
}

export async function connect(
  provider: Provider,
  script: Script,
  settings: Partial<ModelSettings> = {},
  patience: Partial<typeof defaultPatience> = {},
) {
  const server = await serve(script);
  const quick = { ...defaultPatience, firstBackoffMs: 1, maxBackoffMs: 20, ...patience };
  const model = await connectModel(
    { ...server.settings(provider), ...settings },
    { env: {}, patience: quick },
  );
  return { server, model, requests: server.requests };
}

export function errorOf(promise: Promise<unknown>): Promise<ModelError> {
  return promise.then(
    () => Promise.reject(new Error("The call should have failed")),
    (error) => error,
  );
}
