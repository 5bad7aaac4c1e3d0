import * as z from "zod";
import { parseFile } from "../schema/parse.ts";

export interface Tensor {
  name: string;
  /** Outermost dimension first. */
  shape: number[];
}

export interface Safetensors {
  /** In the order of their values in the file. */
  tensors: Tensor[];
  /** Reads the next values of the file. */
  next(count: number): Promise<Float32Array>;
}

const Header = z.record(
  z.string(),
  z.object({
    dtype: z.literal("BF16"),
    shape: z.array(z.int()).min(1).max(2),
    data_offsets: z.tuple([z.int(), z.int()]),
  }),
);
const maxHeaderBytes = 10_000_000;

/** Reads a safetensors file of BF16 values in one pass, so that it needs no room on disk or in memory. */
export async function readSafetensors(name: string, source: AsyncIterable<Uint8Array>): Promise<Safetensors> {
  const chunks = source[Symbol.asyncIterator]();
  let rest: Uint8Array = new Uint8Array();

  async function take(length: number): Promise<ArrayBuffer> {
    const bytes = new Uint8Array(length);
    for (let filled = 0; filled < length; ) {
      if (!rest.length) {
        const chunk = await chunks.next();
        if (chunk.done) throw new Error(`${name} ends early`);
        rest = chunk.value;
      }
      const part = rest.subarray(0, length - filled);
      bytes.set(part, filled);
      filled += part.length;
      rest = rest.subarray(part.length);
    }
    return bytes.buffer;
  }

  const headerBytes = Number(new DataView(await take(8)).getBigUint64(0, true));
  if (headerBytes > maxHeaderBytes) throw new Error(`${name} is not a safetensors file`);
  const header = parseFile(name, new TextDecoder().decode(await take(headerBytes)), withoutMetadata, Header);

  return {
    tensors: Object.entries(header)
      .sort(([, a], [, b]) => a.data_offsets[0] - b.data_offsets[0])
      .map(([name, { shape }]) => ({ name, shape })),
    async next(count): Promise<Float32Array> {
      // A BF16 value is the upper half of a 32-bit float.
      const bits = new Uint32Array(new Uint16Array(await take(count * 2)));
      for (let i = 0; i < count; i++) bits[i] = (bits[i] as number) << 16;
      return new Float32Array(bits.buffer);
    },
  };
}

function withoutMetadata(text: string): unknown {
  const { __metadata__, ...tensors } = JSON.parse(text);
  return tensors;
}
