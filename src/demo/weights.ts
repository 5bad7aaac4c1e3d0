import { randomUUID } from "node:crypto";
import { createWriteStream, existsSync } from "node:fs";
import { mkdir, readdir, rename, rm, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import type * as z from "zod";
import { messageOf, parseFile } from "../schema/parse.ts";
import { ModelConfig, Tokenizer, TokenizerConfig, toGguf } from "./gguf.ts";
import { readSafetensors } from "./safetensors.ts";

const name = "SmolLM2-1.7B-Instruct";
/** Longer than `fetch` waits for a stalled download. */
const abandonedAfterMs = 10 * 60_000;

/** The small model as a GGUF file in the user's cache. The first call downloads and converts it. */
export async function smallModelPath(log: (line: string) => void): Promise<string> {
  const { HF_ENDPOINT, LOCALAPPDATA, XDG_CACHE_HOME } = process.env;
  const folder = join(XDG_CACHE_HOME || LOCALAPPDATA || join(homedir(), ".cache"), "ahe");
  const path = join(folder, `${name}-Q8_0.gguf`);
  const hub = HF_ENDPOINT?.replace(/\/$/, "") || "https://huggingface.co";
  try {
    await mkdir(folder, { recursive: true });
    await removeAbandonedDownloads(folder);
    if (existsSync(path)) return path;
    log(`Downloading ${name} (3.4 GB) once. It is kept as ${path} (1.8 GB).`);
    await download(`${hub}/HuggingFaceTB/${name}/resolve/main`, path, log);
    return path;
  } catch (error) {
    const detail = error instanceof TypeError && error.cause ? ` (${messageOf(error.cause)})` : "";
    throw new Error(
      `Could not download ${name} from ${new URL(hub).host} into ${folder}: ${messageOf(error)}${detail}.\n` +
        "Try again, set HF_ENDPOINT to a mirror, serve a model file that you have with " +
        "`npm run model -- FILE.gguf`, or use a model of your own with `npm start -- --model ...`.",
      { cause: error },
    );
  }
}

async function download(base: string, path: string, log: (line: string) => void): Promise<void> {
  const finished = new AbortController();
  const partial = `${path}.${randomUUID()}.partial`;

  async function get(file: string): Promise<Response> {
    const response = await fetch(`${base}/${file}`, { signal: finished.signal });
    if (!response.ok) throw new Error(`${file}: HTTP ${response.status}`);
    return response;
  }
  async function getJson<T>(file: string, schema: z.ZodType<T>): Promise<T> {
    return parseFile(file, await (await get(file)).text(), JSON.parse, schema);
  }

  try {
    const gguf = toGguf({
      config: await getJson("config.json", ModelConfig),
      tokenizer: await getJson("tokenizer.json", Tokenizer),
      tokenizerConfig: await getJson("tokenizer_config.json", TokenizerConfig),
      weights: await readSafetensors("model.safetensors", withProgress(await get("model.safetensors"), log)),
    });
    await pipeline(gguf, createWriteStream(partial, { flush: true }));
    await rename(partial, path);
  } finally {
    finished.abort();
    await rm(partial, { force: true });
  }
}

async function* withProgress(response: Response, log: (line: string) => void): AsyncGenerator<Uint8Array> {
  const total = Number(response.headers.get("content-length"));
  let received = 0;
  let shown = 0;
  for await (const chunk of response.body as unknown as AsyncIterable<Uint8Array>) {
    received += chunk.length;
    const percent = Math.floor((received / total) * 20) * 5;
    if (total && percent > shown) {
      log(`Downloaded ${percent}%`);
      shown = percent;
    }
    yield chunk;
  }
}

/** A process that is killed leaves its partial file. A recent one may belong to a running download. */
async function removeAbandonedDownloads(folder: string): Promise<void> {
  for (const file of await readdir(folder)) {
    if (!file.startsWith(name) || !file.endsWith(".partial")) continue;
    const { mtimeMs } = await stat(join(folder, file));
    if (Date.now() - mtimeMs > abandonedAfterMs) await rm(join(folder, file), { force: true });
  }
}
