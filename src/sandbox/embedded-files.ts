import { posix } from "node:path";
import { Bash, InMemoryFs } from "just-bash";
import type { ArchiveEntry } from "./archive.ts";

const maxBytes = 128 * 1024 * 1024;
const maxEntries = 20_000;
const maxPathLength = 1024;

function checkLength(path: string): void {
  if (path.length > maxPathLength) throw new Error("ENAMETOOLONG: file name too long");
}

/** An embedded sandbox's disk. It lives outside the interpreters, so that killing one loses no file. */
export class EmbeddedFiles extends InMemoryFs {
  constructor() {
    super({}, { maxTotalBytes: maxBytes });
  }

  /** With /bin, /dev, /tmp and /root. */
  static withSystemFolders(): EmbeddedFiles {
    const files = new EmbeddedFiles();
    new Bash({ fs: files, cwd: "/root" });
    files.mkdirSync("/tmp", { recursive: true });
    return files;
  }

  /** Does what an interpreter asks. The library counts only content, so names are bounded here. */
  async call(method: string, args: unknown[]): Promise<unknown> {
    if (/^(write|append|mkdir|create|cp|mv|link|symlink)/.test(method)) {
      const paths = args.slice(0, method.endsWith("File") ? 1 : 2).filter((arg) => typeof arg === "string");
      paths.forEach(checkLength);
      const entries: Map<string, unknown> = Reflect.get(this, "data");
      if (entries.size >= maxEntries && method !== "mv" && !entries.has(paths.at(-1) ?? "")) {
        throw new Error(`ENOSPC: the embedded sandbox holds at most ${maxEntries} files`);
      }
    }
    return Reflect.apply(Reflect.get(this as object, method), this, args);
  }

  /** Writes through a link, keeps the file's mode and feeds /dev/null, as a real disk does and the library does not. */
  override async writeFile(...[path, content, options]: Parameters<InMemoryFs["writeFile"]>): Promise<void> {
    if (path === "/dev/null") return;
    const old = (await this.exists(path)) ? await this.stat(path) : undefined;
    if (old?.isDirectory) throw new Error(`EISDIR: illegal operation on a directory, write '${path}'`);
    this.writeFileSync(await this.#physical(path), content, options, { mode: old?.mode });
  }

  override async appendFile(...[path, ...rest]: Parameters<InMemoryFs["appendFile"]>): Promise<void> {
    if (path !== "/dev/null") await super.appendFile(await this.#physical(path), ...rest);
  }

  /** Copying and moving folders come through here, and could lengthen names without end. */
  override mkdirSync(...[path, options]: Parameters<InMemoryFs["mkdirSync"]>): void {
    checkLength(path);
    super.mkdirSync(path, options);
  }

  async #physical(path: string): Promise<string> {
    if (await this.exists(path)) return this.realpath(path);
    const parent = posix.dirname(path);
    return parent === path ? path : posix.join(await this.#physical(parent), posix.basename(path));
  }

  async add(entries: AsyncIterable<ArchiveEntry> | Iterable<ArchiveEntry>): Promise<void> {
    for await (const { header, content = [] } of entries) {
      const { name, type, mode = 0o644, mtime, linkname = "" } = header;
      if ((header.size ?? 0) > maxBytes) throw new Error(`${name} is too large for the embedded sandbox.`);
      const old = await this.lstat(name).catch(() => undefined);
      if (old && !(old.isDirectory && type === "directory")) await this.rm(name, { recursive: true });
      if (type === "symlink") await this.symlink(linkname, name);
      if (type === "link") await this.link(linkname, name);
      if (type === "directory")
        await this.mkdir(name, { recursive: true }).then(() => this.chmod(name, mode));
      if (type !== "file") continue;
      const chunks = [];
      for await (const chunk of content) chunks.push(chunk);
      // A copy of its own: a slice of a shared buffer would carry the rest of it to the interpreter.
      this.writeFileSync(await this.#physical(name), new Uint8Array(Buffer.concat(chunks)), undefined, {
        mode,
        mtime,
      });
    }
  }

  /** The file or folder at `path` and all below it, as entries under `name`. */
  async *entries(path: string, name: string): AsyncGenerator<ArchiveEntry> {
    const { isFile, isSymbolicLink, size, mode, mtime } = await this.lstat(path);
    const header = { name, mode, mtime };
    if (isSymbolicLink) yield { header: { ...header, type: "symlink", linkname: await this.readlink(path) } };
    else if (isFile)
      yield { header: { ...header, type: "file", size }, content: [await this.readFileBuffer(path)] };
    else {
      yield { header: { ...header, type: "directory" } };
      for (const child of await this.readdir(path))
        yield* this.entries(posix.join(path, child), posix.join(name, child));
    }
  }
}
