import { patternGrammar } from "./pattern.ts";
import type { JsonSchema } from "./wire.ts";

/** JSON in the one spelling of `spaced`, so that a reply which a client sends back matches the cached tokens. */
export const jsonRules = String.raw`
char ::= [^"\\\x00-\x1f] | "\\" ["\\nrt]
string ::= "\"" char* "\""
number ::= "-"? ("0" | [1-9] [0-9]{0,14}) ("." [0-9]{1,8})?
object ::= "{" (string ": " value (", " string ": " value)*)? "}"
value ::= string | number | object | "[" (value (", " value)*)? "]" | "true" | "false" | "null"
`;

/** llama.cpp refuses a grammar that counts much further. */
const maxCount = 1000;

/** One space after each colon and comma. It costs few tokens, and small models write far worse without it. */
export function spaced(json: string): string {
  return json.replace(/("(?:[^"\\]|\\.)*")|([:,])\s*/g, (_, string, mark) => string ?? `${mark} `);
}

export function literal(text: string): string {
  return JSON.stringify(text);
}

/** A GBNF expression over `jsonRules` for values of a schema. It ignores `$ref` and bounds on fractions. */
export function valueGrammar(schema: JsonSchema | boolean): string {
  if (typeof schema === "boolean") return "value";
  const constants = "const" in schema ? [schema.const] : schema.enum;
  if (constants) return either(constants.map((value) => literal(spaced(JSON.stringify(value)))));
  const choices = choicesOf(schema);
  if (choices) return either(choices.map(valueGrammar));
  switch (schema.type) {
    case "string":
      return stringGrammar(schema);
    case "integer":
      return integerGrammar(schema);
    case "number":
      return "number";
    case "boolean":
      return '("true" | "false")';
    case "null":
      return '"null"';
    case "array":
      return arrayGrammar(schema);
    case "object":
      return objectGrammar(schema);
    default:
      return "value";
  }
}

export function choicesOf(schema: JsonSchema): JsonSchema[] | undefined {
  if (Array.isArray(schema.type)) return schema.type.map((type) => ({ ...schema, type }));
  return schema.anyOf ?? schema.oneOf;
}

export function itemsOf({ items }: JsonSchema): JsonSchema | boolean {
  return Array.isArray(items) ? true : (items ?? true);
}

function stringGrammar({ pattern = "", minLength = 0, maxLength }: JsonSchema): string {
  return `"\\"" ${patternGrammar(pattern) ?? `char${count(minLength, maxLength)}`} "\\""`;
}

function objectGrammar({ properties, required = [] }: JsonSchema): string {
  if (!properties) return "object";
  const members = Object.entries(properties).map(([key, schema]) => ({
    grammar: `${literal(`${JSON.stringify(key)}: `)} ${valueGrammar(schema)}`,
    optional: !required.includes(key),
  }));
  // The first member has no comma before it, and may be any of them up to the first required one.
  const bodies: string[] = [];
  for (const [index, first] of members.entries()) {
    const rest = members
      .slice(index + 1)
      .map(({ grammar, optional }) => `(", " ${grammar})${optional ? "?" : ""}`);
    bodies.push([first.grammar, ...rest].join(" "));
    if (!first.optional) return `"{" ${either(bodies)} "}"`;
  }
  return `"{" ${either([...bodies, '""'])} "}"`;
}

function arrayGrammar(schema: JsonSchema): string {
  const { minItems = 0, maxItems } = schema;
  if (maxItems === 0) return '"[]"';
  const item = valueGrammar(itemsOf(schema));
  const more = count(Math.max(minItems - 1, 0), maxItems && maxItems - 1);
  return `"[" (${item} (", " ${item})${more})${minItems ? "" : "?"} "]"`;
}

function integerGrammar({ minimum, maximum, exclusiveMinimum, exclusiveMaximum }: JsonSchema): string {
  const above = typeof exclusiveMinimum === "number" ? Math.floor(exclusiveMinimum) + 1 : -Infinity;
  const below = typeof exclusiveMaximum === "number" ? Math.ceil(exclusiveMaximum) - 1 : Infinity;
  const low = Math.max(Math.ceil(minimum ?? -Infinity), above, Number.MIN_SAFE_INTEGER);
  const high = Math.min(Math.floor(maximum ?? Infinity), below, Number.MAX_SAFE_INTEGER);
  return either([
    ...(low < 0 ? [`"-" ${naturalsBetween(Math.max(-high, 1), -low)}`] : []),
    ...(high >= 0 ? [naturalsBetween(Math.max(low, 0), high)] : []),
  ]);
}

function naturalsBetween(low: number, high: number): string {
  const ranges: string[] = [];
  for (let from = low; from <= high; ) {
    // The largest run of numbers that differ in one digit and are free in the digits after it.
    let size = 1;
    while (from > 0 && from % (size * 10) === 0 && from + size * 10 - 1 <= high) size *= 10;
    const head = String(from / size);
    const digit = Number(head.at(-1));
    const runs = Math.min(10 - digit, Math.floor((high - from + 1) / size));
    const tail = " [0-9]".repeat(String(size).length - 1);
    ranges.push(`"${head.slice(0, -1)}" [${digit}-${digit + runs - 1}]${tail}`);
    from += runs * size;
  }
  return either(ranges);
}

function count(min: number, max: number | undefined): string {
  return `{${min},${max === undefined ? "" : Math.max(min, Math.min(max, maxCount))}}`;
}

export function either(choices: string[]): string {
  return `(${choices.join(" | ")})`;
}
