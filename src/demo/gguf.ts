import {
  GGMLFileQuantizationType,
  GGMLQuantizationType,
  type GGUFTypedMetadata,
  GGUFValueType,
  serializeGgufMetadata,
} from "@huggingface/gguf";
import * as z from "zod";
import type { Safetensors, Tensor } from "./safetensors.ts";

export const ModelConfig = z.object({
  bos_token_id: z.int(),
  eos_token_id: z.int(),
  hidden_size: z.int(),
  intermediate_size: z.int(),
  max_position_embeddings: z.int(),
  num_attention_heads: z.int(),
  num_hidden_layers: z.int(),
  num_key_value_heads: z.int(),
  rms_norm_eps: z.number(),
  rope_theta: z.number(),
});
export const Tokenizer = z.object({
  added_tokens: z.array(z.object({ id: z.int() })),
  model: z.object({ vocab: z.record(z.string(), z.int()), merges: z.array(z.string()) }),
});
export const TokenizerConfig = z.object({ chat_template: z.string() });

/** A model of the SmolLM2 family, as Hugging Face stores it. */
export interface Checkpoint {
  config: z.infer<typeof ModelConfig>;
  tokenizer: z.infer<typeof Tokenizer>;
  tokenizerConfig: z.infer<typeof TokenizerConfig>;
  weights: Safetensors;
}

const alignment = 32;
/** A Q8_0 block is a 16-bit scale, then 32 signed bytes. */
const block = { values: 32, bytes: 34 };
const tokenTypes = { normal: 1, control: 3 };
const ggufNames: Record<string, string> = {
  "model.embed_tokens": "token_embd",
  "model.norm": "output_norm",
  input_layernorm: "attn_norm",
  post_attention_layernorm: "ffn_norm",
  "self_attn.q_proj": "attn_q",
  "self_attn.k_proj": "attn_k",
  "self_attn.v_proj": "attn_v",
  "self_attn.o_proj": "attn_output",
  "mlp.gate_proj": "ffn_gate",
  "mlp.up_proj": "ffn_up",
  "mlp.down_proj": "ffn_down",
};

/** The bytes of a GGUF file with Q8_0 matrices. Holds the rows of one attention head at a time. */
export async function* toGguf(checkpoint: Checkpoint): AsyncGenerator<Uint8Array> {
  const { config, weights } = checkpoint;
  const headRows = config.hidden_size / config.num_attention_heads;
  const header = Buffer.concat([metadata(checkpoint), ...tensorTable(weights.tensors)]);
  yield header;
  yield padding(header.length);

  for (const tensor of weights.tensors) {
    const [rows = 0, columns] = tensor.shape;
    if (columns === undefined) yield new Uint8Array((await weights.next(rows)).buffer);
    else {
      for (let row = 0; row < rows; row += headRows) {
        const values = await weights.next(Math.min(headRows, rows - row) * columns);
        yield quantize(/\.[qk]_proj\./.test(tensor.name) ? interleaveHalves(values, columns) : values);
      }
    }
    yield padding(byteLength(tensor));
  }
}

function metadata({ config, tokenizer, tokenizerConfig, weights }: Checkpoint): Uint8Array {
  const { ARRAY, BOOL, FLOAT32, INT32, STRING, UINT32, UINT64 } = GGUFValueType;
  const vocabulary = Object.entries(tokenizer.model.vocab).sort(([, a], [, b]) => a - b);
  const added = new Set(tokenizer.added_tokens.map(({ id }) => id));
  const types = vocabulary.map(([, id]) => (added.has(id) ? tokenTypes.control : tokenTypes.normal));
  const entries = {
    version: { type: UINT32, value: 3 },
    tensor_count: { type: UINT64, value: BigInt(weights.tensors.length) },
    "general.architecture": { type: STRING, value: "llama" },
    "general.file_type": { type: UINT32, value: GGMLFileQuantizationType.Q8_0 },
    "llama.block_count": { type: UINT32, value: config.num_hidden_layers },
    "llama.context_length": { type: UINT32, value: config.max_position_embeddings },
    "llama.embedding_length": { type: UINT32, value: config.hidden_size },
    "llama.feed_forward_length": { type: UINT32, value: config.intermediate_size },
    "llama.attention.head_count": { type: UINT32, value: config.num_attention_heads },
    "llama.attention.head_count_kv": { type: UINT32, value: config.num_key_value_heads },
    "llama.attention.layer_norm_rms_epsilon": { type: FLOAT32, value: config.rms_norm_eps },
    "llama.rope.freq_base": { type: FLOAT32, value: config.rope_theta },
    "tokenizer.chat_template": { type: STRING, value: tokenizerConfig.chat_template },
    "tokenizer.ggml.model": { type: STRING, value: "gpt2" },
    "tokenizer.ggml.pre": { type: STRING, value: "smollm" },
    "tokenizer.ggml.tokens": { type: ARRAY, subType: STRING, value: vocabulary.map(([text]) => text) },
    "tokenizer.ggml.token_type": { type: ARRAY, subType: INT32, value: types },
    "tokenizer.ggml.merges": { type: ARRAY, subType: STRING, value: tokenizer.model.merges },
    "tokenizer.ggml.bos_token_id": { type: UINT32, value: config.bos_token_id },
    "tokenizer.ggml.eos_token_id": { type: UINT32, value: config.eos_token_id },
    "tokenizer.ggml.add_bos_token": { type: BOOL, value: false },
  };
  // No padding here, since the table of tensors comes first.
  return serializeGgufMetadata(entries as unknown as GGUFTypedMetadata, { alignment: 1 });
}

function* tensorTable(tensors: Tensor[]): Generator<Uint8Array> {
  let offset = 0;
  for (const tensor of tensors) {
    const name = Buffer.from(ggufName(tensor.name));
    const type = tensor.shape.length === 1 ? GGMLQuantizationType.F32 : GGMLQuantizationType.Q8_0;
    yield* [uint64(name.length), name, uint32(tensor.shape.length)];
    yield* [...tensor.shape.toReversed().map(uint64), uint32(type), uint64(offset)];
    offset += byteLength(tensor) + padding(byteLength(tensor)).length;
  }
}

function ggufName(name: string): string {
  const [, layer, part = ""] = /^(?:model\.layers\.(\d+)\.)?(.+)\.weight$/.exec(name) ?? [];
  if (!ggufNames[part]) throw new Error(`the weights hold an unknown tensor, ${name}`);
  return `${layer ? `blk.${layer}.` : ""}${ggufNames[part]}.weight`;
}

function byteLength({ shape: [rows = 0, columns] }: Tensor): number {
  return columns === undefined ? rows * 4 : ((rows * columns) / block.values) * block.bytes;
}

/** Hugging Face rotates row i of a head with row i of its second half; llama.cpp rotates neighbours. */
function interleaveHalves(head: Float32Array, columns: number): Float32Array {
  const rows = head.length / columns;
  const result = new Float32Array(head.length);
  for (let row = 0; row < rows; row++) {
    const source = (row >> 1) + ((row % 2) * rows) / 2;
    result.set(head.subarray(source * columns, (source + 1) * columns), row * columns);
  }
  return result;
}

function quantize(values: Float32Array): Uint8Array {
  const output = new DataView(new ArrayBuffer((values.length / block.values) * block.bytes));
  for (let from = 0, to = 0; from < values.length; from += block.values, to += block.bytes) {
    let peak = 0;
    for (let i = 0; i < block.values; i++) peak = Math.max(peak, Math.abs(values[from + i] as number));
    output.setUint16(to, float16Bits(peak / 127), true);
    const factor = peak && 127 / peak;
    for (let i = 0; i < block.values; i++) {
      output.setInt8(to + 2 + i, Math.floor((values[from + i] as number) * factor + 0.5));
    }
  }
  return new Uint8Array(output.buffer);
}

function float16Bits(positive: number): number {
  const exponent = Math.max(Math.floor(Math.log2(positive)), -14);
  return (exponent + 14) * 1024 + Math.round(positive * 2 ** (10 - exponent));
}

function padding(length: number): Uint8Array {
  return new Uint8Array((alignment - (length % alignment)) % alignment);
}

function uint32(value: number): Uint8Array {
  return new Uint8Array(Uint32Array.of(value).buffer);
}

function uint64(value: number): Uint8Array {
  return new Uint8Array(BigUint64Array.of(BigInt(value)).buffer);
}
