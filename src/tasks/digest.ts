import { createHash } from "node:crypto";
import { createReadStream, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import type { TaskFile } from "./files.ts";

const SMALL_FILE_BYTES = 1 << 20;
const LFS_POINTER = /^version https:\/\/git-lfs\.github\.com\/spec\/v1\r?\n(.*\r?\n)*oid sha256:/;

export function refuseLfsPointer(path: string, bytes: Buffer): void {
  if (bytes.length >= 1024 || !LFS_POINTER.test(bytes.toString("latin1"))) return;
  throw new Error(
    `${path} is a git-lfs pointer, and not the file. Clone the tasks with git-lfs, and name that folder in "tasks".`,
  );
}

/** Reads every file, so it also finds those that are only pointers. */
export async function digestOf(taskFolder: string, files: TaskFile[]): Promise<string> {
  const hash = createHash("sha256");
  for (const { path, stats } of files) {
    const place = join(taskFolder, path);
    if (stats.isSymbolicLink()) hash.update(`${path}\0link\0${readlinkSync(place)}\0`);
    if (!stats.isFile()) continue;
    hash.update(`${path}\0${stats.size}\0${stats.mode & 0o100}\0`);
    if (stats.size < SMALL_FILE_BYTES) {
      const bytes = readFileSync(place);
      refuseLfsPointer(path, bytes);
      hash.update(bytes);
    } else for await (const chunk of createReadStream(place)) hash.update(chunk);
  }
  return hash.digest("hex").slice(0, 32);
}
