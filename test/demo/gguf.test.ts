import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { GGMLQuantizationType, gguf } from "@huggingface/gguf";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readSafetensors } from "../../src/demo/safetensors.ts";
import { tempFolder } from "../support/files.ts";
import { safetensors, tensors, width, writeTinyModel } from "./tiny-model.ts";

/** Converts the tiny model and reads one tensor back, with Hugging Face's parser finding it. */
async function converted(name: string) {
  const path = join(tempFolder(), "tiny.gguf");
  await writeTinyModel(path);
  const { tensorInfos, tensorDataOffset } = await gguf(path, { allowLocalFile: true });
  const { shape, dtype, offset } = tensorInfos.find((info) => info.name === name);
  const data = readFileSync(path).subarray(Number(tensorDataOffset + offset));
  return Array.from({ length: Number(shape.reduce((a, b) => a * b)) }, (_, i) => {
    if (dtype === GGMLQuantizationType.F32) return data.readFloatLE(i * 4);
    const block = Math.floor(i / 32) * 34;
    const half = data.readUInt16LE(block);
    return 2 ** ((half >> 10) - 15) * (1 + (half % 1024) / 1024) * data.readInt8(block + 2 + (i % 32));
  });
}

const source = (part: string) => tensors.find(({ name }) => name.includes(part)).values;
const row = (values: number[], index: number) => values.slice(index * width, (index + 1) * width);
const worstError = (a: number[], b: number[]) => Math.max(...a.map((x, i) => Math.abs(x - b[i])));
const halfStep = (100 / 512 / 127) * 0.6;

test("vectors are kept exactly, and matrices to about half a step of 8 bits", async () => {
  expect(await converted("blk.0.ffn_norm.weight")).toEqual(source("post_attention"));
  expect(worstError(source("embed_tokens"), await converted("token_embd.weight"))).toBeLessThan(halfStep);
  expect(worstError(source("v_proj"), await converted("blk.0.attn_v.weight"))).toBeLessThan(halfStep);
});

test.each(["q", "k"])("the rows of each %s head alternate between its halves", async (kind) => {
  const values = await converted(`blk.0.attn_${kind}.weight`);
  for (const [to, from] of Object.entries({ 0: 0, 1: 16, 2: 1, 31: 31, 32: 32, 33: 48, 62: 47 })) {
    expect(worstError(row(source(`${kind}_proj`), from), row(values, Number(to)))).toBeLessThan(halfStep);
  }
});

test("a safetensors file reads the same however the network cuts it", async () => {
  const file = safetensors();
  await fc.assert(
    fc.asyncProperty(fc.integer({ min: 7, max: 5000 }), async (size) => {
      const chunks = Array.from({ length: file.length / size + 1 }, (_, i) =>
        file.subarray(i * size, (i + 1) * size),
      );
      const weights = await readSafetensors("tiny", Readable.from(chunks));
      expect(weights.tensors.map(({ name }) => name)).toEqual(tensors.map(({ name }) => name));
      for (const { values } of tensors)
        expect(worstError(values, [...(await weights.next(values.length))])).toBe(0);
    }),
    { seed: 1, numRuns: 10 },
  );
});
