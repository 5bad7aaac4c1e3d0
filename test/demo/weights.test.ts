import { once } from "node:events";
import { readdirSync, readFileSync, utimesSync } from "node:fs";
import { createServer } from "node:http";
import { basename, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { smallModelPath } from "../../src/demo/weights.ts";
import { tempFolder, writeFiles } from "../support/files.ts";
import { config, safetensors, tokenizer, tokenizerConfig, writeTinyModel } from "./tiny-model.ts";

const weights = safetensors();
const sendWeights = (response) => response.end(weights);
const json = { "config.json": config, "tokenizer.json": tokenizer, "tokenizer_config.json": tokenizerConfig };

async function startHub(onWeights = sendWeights) {
  const server = createServer((request, response) => {
    const file = json[basename(request.url)];
    if (file) response.end(JSON.stringify(file));
    else onWeights(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cache = tempFolder();
  vi.stubEnv("HF_ENDPOINT", `http://127.0.0.1:${server.address().port}`);
  vi.stubEnv("XDG_CACHE_HOME", cache);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close().closeAllConnections();
  });
  return join(cache, "ahe");
}

test("downloads once, with progress, and keeps only the GGUF", async () => {
  const onWeights = vi.fn(sendWeights);
  const folder = await startHub(onWeights);
  const log = vi.fn();
  const path = await smallModelPath(log);
  expect(await smallModelPath(log)).toBe(path);
  expect(onWeights).toHaveBeenCalledOnce();
  expect(log).toHaveBeenLastCalledWith("Downloaded 100%");
  expect(readdirSync(folder)).toEqual([basename(path)]);
  const expected = join(tempFolder(), "tiny.gguf");
  await writeTinyModel(expected);
  expect(readFileSync(path).equals(readFileSync(expected))).toBe(true);
});

test.each([
  ["a refusal", (response) => response.writeHead(403).end(), "HTTP 403"],
  ["a short file", (response) => response.end(weights.subarray(0, -1)), "ends early"],
  ["a login page", (response) => response.end("<html>Sign in</html>"), "not a safetensors file"],
  [
    "a lost connection",
    (response) => response.write(weights.subarray(0, 50_000), () => response.destroy()),
    "closed",
  ],
])("%s leaves no file and names the other ways", async (_, onWeights, cause) => {
  const folder = await startHub(onWeights);
  const { message } = await smallModelPath(() => {}).catch((error) => error);
  expect(message).toContain(cause);
  expect(message).toMatch(/Could not download.*npm run model -- FILE\.gguf.*npm start -- --model/s);
  expect(readdirSync(folder)).toEqual([]);
});

test("no file has the final name until the download ends", async () => {
  let finish: () => void;
  const folder = await startHub((response) => {
    response.write(weights.subarray(0, -10));
    finish = () => response.end(weights.subarray(-10));
  });
  const download = smallModelPath(() => {});
  await expect
    .poll(() => readdirSync(folder), { timeout: 30_000 })
    .toEqual([expect.stringMatching(/\.partial$/)]);
  finish();
  await download;
  expect(readdirSync(folder)).toEqual([expect.stringMatching(/\.gguf$/)]);
});

test("removes what a killed download left, and spares a running one", async () => {
  const folder = await startHub();
  const [old, running] = ["old", "running"].map((id) => `SmolLM2-1.7B-Instruct-Q8_0.gguf.${id}.partial`);
  writeFiles(folder, { [old]: "", [running]: "" });
  utimesSync(join(folder, old), 0, 0);
  const path = await smallModelPath(() => {});
  expect(readdirSync(folder).sort()).toEqual([basename(path), running]);
});
