import { type IncomingHttpHeaders, type IncomingMessage, request as requestHttp } from "node:http";
import { request as requestHttps } from "node:https";
import { ReadableStream } from "node:stream/web";

const maxErrorLength = 64_000;

/** An answer that is not a stream of events. Its message is the body. */
export class HttpError extends Error {
  constructor(
    readonly statusCode: number,
    readonly headers: IncomingHttpHeaders,
    body: string,
  ) {
    super(body);
  }
}

/**
 * The `fetch` that the SDK is given. Node's own gives up on a server that is silent for five minutes,
 * and would carry `x-api-key` along a redirect.
 */
export const postForEvents: typeof fetch = async (url, init) => {
  const target = new URL(String(url));
  const request = target.protocol === "https:" ? requestHttps : requestHttp;
  // The SDK writes its key header even when there is no key.
  const headers = Object.entries(init?.headers ?? {}).filter(([, value]) => !/^(Bearer)?\s*$/.test(value));
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    init?.signal?.throwIfAborted();
    const outgoing = request(target, { method: "POST", headers: Object.fromEntries(headers) }, resolve);
    // Not the `signal` option: just after a response ends, that raises an error which nothing can catch.
    init?.signal?.addEventListener("abort", () => outgoing.destroy());
    outgoing.on("error", reject).end(init?.body);
  });

  const isDocument = /^(text\/html|application\/json)/.test(response.headers["content-type"] ?? "");
  if (response.statusCode === 200 && !isDocument) {
    return new Response(ReadableStream.from(response) as globalThis.ReadableStream);
  }
  let body = "";
  for await (const text of response.setEncoding("utf8")) {
    body += text;
    if (body.length > maxErrorLength) break;
  }
  throw new HttpError(response.statusCode ?? 0, response.headers, body);
};
