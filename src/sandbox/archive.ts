import { posix } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { extract, type Header, pack } from "tar-stream";

export interface ArchiveEntry {
  header: Partial<Header> & Pick<Header, "name">;
  /** Only a file has content. Read it to its end before asking for the next entry. */
  content?: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

/** A tar stream's entries as they would lie in a folder: with absolute names below it, and owned by root. */
export async function* entriesBelow(folder: string, tar: Readable): AsyncGenerator<ArchiveEntry> {
  const below = (name: string): string => posix.resolve("/", folder, `.${posix.join("/", name)}`);
  const entries = extract();
  tar.on("error", (error) => entries.destroy(error)).pipe(entries);
  try {
    for await (const entry of entries) {
      const { name, type, mode, size, mtime, linkname } = entry.header;
      const header = { name: below(name), type, mode, size, mtime, linkname };
      if (type === "link") header.linkname = below(linkname ?? "");
      if (type !== "file") entry.resume();
      // The folder itself may exist already, and then keeps its owner and mode.
      if (header.name !== below("."))
        yield { header, content: type === "file" ? (entry as AsyncIterable<Uint8Array>) : undefined };
    }
  } finally {
    tar.destroy();
  }
}

export function toTar(entries: AsyncIterable<ArchiveEntry> | Iterable<ArchiveEntry>): Readable {
  const tar = pack();
  const fill = async (): Promise<void> => {
    for await (const { header, content } of entries) {
      if (content) await pipeline(Readable.from(content), tar.entry({ ...header }));
      else tar.entry({ ...header }, "");
    }
    tar.finalize();
  };
  const stream = Readable.from(tar, { objectMode: false });
  fill().catch((error) => stream.destroy(error));
  return stream;
}
