import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { basename } from "node:path";
import { json } from "node:stream/consumers";
import { describeIssues, messageOf } from "../schema/parse.ts";
import { type Completion, type LoadedModel, loadModel } from "./llama.ts";
import { ChatRequest, RequestError } from "./wire.ts";

export interface ModelServer {
  /** Ends in `/v1`. */
  url: string;
  name: string;
  close(): Promise<void>;
}

const maxRequestBytes = 1_000_000;

/** Serves a GGUF model as an OpenAI-compatible endpoint on loopback. Port 0 takes any free port. */
export async function serveModel(ggufPath: string, port = 0): Promise<ModelServer> {
  const name = basename(ggufPath).replace(/\.gguf$/i, "");
  const model = await loadModel(ggufPath);
  const server = createServer((request, response) => {
    route(model, name, request, response).catch((error) => sendError(response, error));
  });
  try {
    await once(server.listen(port, "127.0.0.1"), "listening");
  } catch (error) {
    await model.close();
    throw new Error(`Could not listen on port ${port}: ${messageOf(error)}. Choose another with --port.`);
  }
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    name,
    async close(): Promise<void> {
      server.close().closeAllConnections();
      await model.close();
    },
  };
}

async function route(
  model: LoadedModel,
  name: string,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const { method, url, headers } = request;
  // Browsers send Origin, and a page that points its own domain at loopback still sends that domain as Host.
  if (headers.origin !== undefined || !/^(127\.0\.0\.1|localhost)(:\d+)?$/i.test(headers.host ?? "")) {
    throw new RequestError(403, "forbidden", "This server answers programs on this machine, not web pages.");
  }
  if (method === "GET" && url === "/v1/models") {
    return sendJson(response, 200, {
      object: "list",
      data: [{ id: name, object: "model", owned_by: "local" }],
    });
  }
  if (method === "POST" && url === "/v1/chat/completions") return complete(model, name, request, response);
  throw new RequestError(404, "not_found", "This server has POST /v1/chat/completions and GET /v1/models.");
}

async function complete(
  model: LoadedModel,
  name: string,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const dropped = new AbortController();
  response.on("close", () => dropped.abort());
  const chat = await readRequest(request);
  const generate = await model.prepare(chat);
  const head = { id: `chatcmpl-${randomUUID()}`, created: Math.floor(Date.now() / 1000), model: name };

  if (!chat.stream) {
    const completion = await generate(dropped.signal, () => {});
    const { tool_calls, finish_reason, usage } = toWire(completion);
    const message = { role: "assistant", content: tool_calls ? null : completion.text, tool_calls };
    const choices = [{ index: 0, message, finish_reason }];
    return sendJson(response, 200, { ...head, object: "chat.completion", choices, usage });
  }

  function send(delta: object, finish_reason: string | null = null, usage?: object): void {
    const choices = [{ index: 0, delta, finish_reason }];
    response.write(event({ ...head, object: "chat.completion.chunk", choices, usage }));
  }
  response.writeHead(200, { "content-type": "text/event-stream" });
  send({ role: "assistant" });
  const completion = await generate(dropped.signal, (content) => send({ content }));
  const { tool_calls, finish_reason, usage } = toWire(completion);
  send({ tool_calls }, finish_reason, usage);
  response.end("data: [DONE]\n\n");
}

async function readRequest(request: IncomingMessage): Promise<ChatRequest> {
  const body = await json(limited(request)).catch((error) => {
    if (error instanceof RequestError) throw error;
    throw new RequestError(400, "invalid_request", `The request is not JSON: ${messageOf(error)}`);
  });
  const result = ChatRequest.safeParse(body);
  if (!result.success) throw new RequestError(400, "invalid_request", describeIssues(result.error));
  return result.data;
}

async function* limited(request: IncomingMessage): AsyncGenerator<Buffer> {
  let size = 0;
  for await (const chunk of request) {
    size += chunk.length;
    if (size <= maxRequestBytes) yield chunk;
  }
  if (size > maxRequestBytes) {
    const message = `The request has ${size} bytes, which is past this model's maximum context length.`;
    throw new RequestError(400, "context_length_exceeded", message);
  }
}

function toWire({ call, cutOff, tokens }: Completion): {
  tool_calls?: object[];
  finish_reason: string;
  usage: object;
} {
  const usage = {
    prompt_tokens: tokens.prompt,
    completion_tokens: tokens.reply,
    total_tokens: tokens.prompt + tokens.reply,
    prompt_tokens_details: { cached_tokens: tokens.cached },
  };
  if (!call) return { finish_reason: cutOff ? "length" : "stop", usage };
  const tool_calls = [{ index: 0, id: `call_${randomUUID()}`, type: "function", function: call }];
  return { tool_calls, finish_reason: "tool_calls", usage };
}

function sendError(response: ServerResponse, error: unknown): void {
  const { status, code } = error instanceof RequestError ? error : { status: 500, code: "server_error" };
  const type = status === 500 ? "server_error" : "invalid_request_error";
  const body = { error: { message: messageOf(error), type, code } };
  if (response.headersSent) response.end(event(body));
  else sendJson(response, status, body);
}

function sendJson(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

function event(data: object): string {
  return `data: ${JSON.stringify(data)}\n\n`;
}
