import { join, posix } from "node:path";
import { entriesBelow, toTar } from "./archive.ts";
import { contextEntries } from "./context.ts";
import { expandWords, type Instruction, jsonWords, parseDockerfile } from "./dockerfile.ts";
import { EmbeddedFiles } from "./embedded-files.ts";
import { runEmbedded } from "./embedded-shell.ts";
import { quote } from "./quote.ts";

export interface EmbeddedImage {
  files: EmbeddedFiles;
  cwd: string;
  env: Record<string, string>;
}

export function emptyImage(): EmbeddedImage {
  return {
    files: EmbeddedFiles.withSystemFolders(),
    cwd: "/",
    env: { HOME: "/root", PATH: "/usr/local/bin:/usr/bin:/bin" },
  };
}

/** Interprets FROM (ignored), WORKDIR, ENV, COPY and RUN, and refuses the rest. */
export async function buildEmbedded(folder: string, signal: AbortSignal): Promise<EmbeddedImage> {
  const context = new EmbeddedFiles();
  await context.add(entriesBelow("/", toTar(contextEntries(folder))));
  const instructions = parseDockerfile(new TextDecoder().decode(await context.readFileBuffer("/Dockerfile")));
  const image = emptyImage();
  for (const [index, instruction] of instructions.entries()) {
    try {
      if (instruction.keyword === "FROM" && index > 0) throw unsupported("a second FROM");
      if (instruction.keyword !== "FROM") await apply(instruction, image, context, signal);
    } catch (cause) {
      signal.throwIfAborted();
      throw new Error(`${join(folder, "Dockerfile")}:${instruction.line}: ${(cause as Error).message}`, {
        cause,
      });
    }
  }
  return image;
}

function unsupported(what: string): Error {
  return new Error(`the embedded sandbox does not support ${what}. Set "sandbox" to "docker" in ahe.json.`);
}

async function apply(
  { keyword, text }: Instruction,
  image: EmbeddedImage,
  context: EmbeddedFiles,
  signal: AbortSignal,
): Promise<void> {
  const flag = /^--[\w-]+/.exec(text);
  if (flag) throw unsupported(`${keyword} ${flag[0]}`);
  if (/(^|\s)<<-?["']?[A-Za-z_]/.test(text)) throw unsupported(`${keyword} with a here-document`);
  const { files, cwd, env } = image;
  switch (keyword) {
    case "WORKDIR":
      image.cwd = posix.resolve(cwd, expandWords(text, env).join(" "));
      return files.mkdir(image.cwd, { recursive: true });
    case "ENV": {
      const [first = "", ...rest] = expandWords(text, env);
      for (const pair of first.includes("=") ? [first, ...rest] : [`${first}=${rest.join(" ")}`]) {
        const [name = "", ...value] = pair.split("=");
        env[name] = value.join("=");
      }
      return;
    }
    case "COPY":
      return copy(jsonWords(text) ?? expandWords(text, env), context, image);
    case "RUN": {
      const command = jsonWords(text)?.map(quote).join(" ") ?? text;
      const result = await runEmbedded(files, { command, cwd, env, timeoutSec: Infinity }, signal);
      if (result.exitCode === 0) return;
      throw new Error(
        `RUN failed with exit code ${result.exitCode}:\n${(result.stdout + result.stderr).slice(-2000)}`,
      );
    }
    default:
      throw unsupported(keyword);
  }
}

async function copy(words: string[], context: EmbeddedFiles, { files, cwd }: EmbeddedImage): Promise<void> {
  if (words.length < 2) throw new Error("COPY needs a source and a destination.");
  const destination = words.at(-1) ?? "";
  const target = posix.resolve(cwd, destination);
  const intoFolder =
    destination.endsWith("/") || (await files.stat(target).catch(() => undefined))?.isDirectory;
  for (const pattern of words.slice(0, -1)) {
    const escaped = posix.resolve("/", pattern).replace(/[.+^${}()|\\]/g, "\\$&");
    const matcher = new RegExp(`^${escaped.replaceAll("*", "[^/]*").replaceAll("?", "[^/]")}$`);
    const sources = context
      .getAllPaths()
      .filter((path) => matcher.test(path) && (path !== "/" || escaped === "/"));
    if (sources.length === 0) throw new Error(`COPY finds no ${pattern} in the environment folder.`);
    for (const source of sources) {
      const real = await context.realpath(source);
      const name =
        intoFolder && (await context.stat(real)).isFile ? posix.join(target, posix.basename(source)) : target;
      await files.add(context.entries(real, name));
    }
  }
}
