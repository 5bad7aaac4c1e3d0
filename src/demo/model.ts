import { resolve } from "node:path";
import { parseArgs } from "node:util";
import type { ModelSettings } from "../schema/config.ts";
import { messageOf } from "../schema/parse.ts";
import { serveModel } from "./server.ts";
import { smallModelPath } from "./weights.ts";

try {
  const { values, positionals } = parseArgs({
    options: { port: { type: "string", default: "8080" } },
    allowPositionals: true,
  });
  const [file, ...extra] = positionals;
  if (extra.length || !/^\d+$/.test(values.port) || Number(values.port) > 65_535) {
    throw new Error("Usage: npm run model -- [FILE.gguf] [--port N], where N is at most 65535.");
  }
  // npm runs a script in the package's folder; INIT_CWD is where the user typed the command.
  const path = file ? resolve(process.env.INIT_CWD ?? "", file) : await smallModelPath(console.error);
  const { url, name } = await serveModel(path, Number(values.port));
  const model: ModelSettings = { provider: "openai-compatible", baseUrl: url, name };
  console.log(`Serving ${name} until you press Ctrl+C. It answers one request at a time. For ahe.json:\n`);
  console.log(`  "model": ${JSON.stringify(model)},\n  "concurrency": 1`);
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
