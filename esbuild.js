import { existsSync } from "node:fs";
import { copyFile, mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";

/** `import text from "./prompt.md?raw"`, as the test runner spells it. */
const rawImports = {
  name: "raw",
  setup(bundler) {
    bundler.onResolve({ filter: /\?raw$/ }, ({ resolveDir, path }) => ({
      path: join(resolveDir, path.replace(/\?raw$/, "")),
      suffix: "?raw",
    }));
    bundler.onLoad({ filter: /./ }, async ({ path, suffix }) =>
      suffix === "?raw" ? { contents: await readFile(path), loader: "text" } : undefined,
    );
  },
};

const outdir = "dist";
const common = {
  bundle: true,
  outdir,
  plugins: [rawImports],
  logLevel: "warning",
  minifySyntax: true,
  minifyWhitespace: true,
};
/** What just-bash loads for JavaScript, SQLite, the network and native codecs. The embedded sandbox has none. */
const shellExtras = ["run", "sql.js", "guarded-fetch", "@mongodb-js/zstd", "node-liblzma"];
const node = {
  ...common,
  platform: "node",
  target: "node20",
  external: ["*.node", "vscode", ...shellExtras],
};
const present = (entries) =>
  Object.fromEntries(Object.entries(entries).filter(([, path]) => existsSync(path)));

await mkdir(outdir, { recursive: true });
await Promise.all([
  // Split, so that a command loads only the providers and back ends that it uses.
  build({
    ...node,
    entryPoints: present({
      cli: "src/cli/main.ts",
      "agent-worker": "src/trial/agent-worker.ts",
      "embedded-worker": "src/sandbox/embedded-worker.ts",
    }),
    format: "esm",
    splitting: true,
    banner: {
      js: 'import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url),__dirname=import.meta.dirname,__filename=import.meta.filename;',
    },
  }),
  // The demo runs only from a checkout, so it takes its libraries from node_modules.
  build({
    ...node,
    entryPoints: present({ "demo/model": "src/demo/model.ts", "demo/start": "src/demo/start.ts" }),
    format: "esm",
    packages: "external",
  }),
  copyFile(
    "node_modules/@jitl/quickjs-wasmfile-release-sync/dist/emscripten-module.wasm",
    join(outdir, "quickjs.wasm"),
  ),
]);
