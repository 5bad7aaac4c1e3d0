import { createHash } from "node:crypto";
import { createReadStream, readdirSync, readFileSync, realpathSync, type Stats, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { isAbsolute, join, relative, sep } from "node:path";
import { Readable } from "node:stream";
import { pack } from "tar-stream";

const SMALL_FILE_BYTES = 1 << 20;

export interface TaskFile {
  /** Below the folder that was listed, with forward slashes. */
  path: string;
  stats: Stats;
}

/** The files and folders below `folder`. Links are followed, and must stay inside the task. */
export function listFiles(taskFolder: string, folder: string): TaskFile[] {
  const root = realpathSync(taskFolder);
  const walk = (prefix: string, parents: string[]): TaskFile[] =>
    readdirSync(join(folder, prefix))
      .sort()
      .flatMap((name) => {
        const path = prefix + name;
        const real = realpathSync.native(join(folder, path));
        const inTask = relative(root, real);
        if (inTask.split(sep)[0] === ".." || isAbsolute(inTask))
          throw new Error(`${path} links to a place outside the task.`);
        if (parents.includes(real)) throw new Error(`${path} links to a folder that holds it.`);
        const stats = statSync(real);
        if (stats.isDirectory()) return [{ path, stats }, ...walk(`${path}/`, [...parents, real])];
        return stats.isFile() ? [{ path, stats }] : [];
      });
  return walk("", [realpathSync(folder)]);
}

export async function digestOf(taskFolder: string, files: TaskFile[]): Promise<string> {
  const hash = createHash("sha256");
  for (const { path, stats } of files) {
    if (!stats.isFile()) continue;
    hash.update(`${path}\0${stats.size}\0`);
    if (stats.size < SMALL_FILE_BYTES) hash.update(readFileSync(join(taskFolder, path)));
    else for await (const chunk of createReadStream(join(taskFolder, path))) hash.update(chunk);
  }
  return hash.digest("hex").slice(0, 32);
}

/** `tests` or `solution` as a tar stream. Shell scripts run however they were saved: with CRLF, a BOM or no run bit. */
export async function packScripts(taskFolder: string, name: "tests" | "solution"): Promise<Readable> {
  const folder = join(taskFolder, name);
  const tar = pack();
  for (const { path, stats } of listFiles(taskFolder, folder)) {
    if (stats.isDirectory()) {
      tar.entry({ name: path, type: "directory", mode: 0o755 });
      continue;
    }
    const bytes = await readFile(join(folder, path));
    const isScript = path.endsWith(".sh");
    const content = isScript
      ? Buffer.from(bytes.toString("latin1").replace(/^\xef\xbb\xbf|\r(?=\n)/g, ""), "latin1")
      : bytes;
    tar.entry({ name: path, mode: isScript || stats.mode & 0o111 ? 0o755 : 0o644 }, content);
  }
  tar.finalize();
  return Readable.from(tar, { objectMode: false });
}
