import { createWriteStream } from "node:fs";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import fc from "fast-check";
import { toGguf } from "../../src/demo/gguf.ts";
import { readSafetensors } from "../../src/demo/safetensors.ts";

export const width = 64;

export const config = {
  bos_token_id: 1,
  eos_token_id: 2,
  hidden_size: width,
  intermediate_size: width,
  max_position_embeddings: 2048,
  num_attention_heads: 2,
  num_hidden_layers: 1,
  num_key_value_heads: 2,
  rms_norm_eps: 1e-5,
  rope_theta: 10_000,
};

// GPT-2's alphabet: a printable byte stands for itself, and the others get letters from U+0100 on.
let spare = 256;
const bytes = Array.from({ length: 256 }, (_, byte) =>
  String.fromCodePoint((byte > 32 && byte < 127) || (byte > 160 && byte !== 173) ? byte : spare++),
);
const vocabulary = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", ...bytes, "ĠĠ"];

export const tokenizer = {
  added_tokens: [{ id: 0 }, { id: 1 }, { id: 2 }],
  model: { vocab: Object.fromEntries(vocabulary.map((text, id) => [text, id])), merges: ["Ġ Ġ"] },
};

export const tokenizerConfig = {
  chat_template:
    "{% for m in messages %}<|im_start|>{{ m.role }}:{{ m.content }}<|im_end|>{% endfor %}" +
    "{% if add_generation_prompt %}<|im_start|>assistant:{% endif %}",
};

const matrices = ["q", "k", "v", "o"].map((x) => `self_attn.${x}`).concat("mlp.gate", "mlp.up", "mlp.down");
const shapes: [string, number[]][] = [
  ["model.embed_tokens.weight", [vocabulary.length, width]],
  ["model.norm.weight", [width]],
  ["model.layers.0.input_layernorm.weight", [width]],
  ["model.layers.0.post_attention_layernorm.weight", [width]],
  ...matrices.map((name): [string, number[]] => [`model.layers.0.${name}_proj.weight`, [width, width]]),
];

/** Random weights that BF16 holds exactly. The model writes noise, so only the server keeps a reply in shape. */
export const tensors = shapes.map(([name, shape], seed) => {
  const numRuns = shape.reduce((a, b) => a * b);
  const steps = fc.sample(fc.noBias(fc.integer({ min: -100, max: 100 })), { seed, numRuns });
  return { name, shape, values: steps.map((step) => step / 512) };
});

export function safetensors() {
  const entries: [string, object][] = [["__metadata__", { format: "pt" }]];
  let end = 0;
  const data = tensors.map(({ name, shape, values }) => {
    const halves = Uint16Array.from(new Uint32Array(Float32Array.from(values).buffer), (bits) => bits >>> 16);
    entries.unshift([name, { dtype: "BF16", shape, data_offsets: [end, end + halves.byteLength] }]);
    end += halves.byteLength;
    return Buffer.from(halves.buffer);
  });
  const header = Buffer.from(JSON.stringify(Object.fromEntries(entries)));
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(header.length)).buffer), header, ...data]);
}

export async function writeTinyModel(path: string) {
  const weights = await readSafetensors("tiny", Readable.from([safetensors()]));
  await pipeline(toGguf({ config, tokenizer, tokenizerConfig, weights }), createWriteStream(path));
}
