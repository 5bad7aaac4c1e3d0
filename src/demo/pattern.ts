/** The printable ASCII characters that a JSON string holds unescaped. */
const plain = Array.from({ length: 95 }, (_, i) => String.fromCharCode(32 + i)).filter(
  (c) => !/["\\]/.test(c),
);

const operator = /\((?:\?:|(?!\?))|[)|]|(?:[*+?]|\{\d{1,2}(?:,\d{0,2})?\})(?!\?)/;
const character = /\[(?:\\.|[^\]\\])+\]|\\[dswDSW\W]|[^\\^$()[{*+?]/;
const part = new RegExp(`(${operator.source})|${character.source}`, "gy");

/**
 * A GBNF expression for ASCII texts that match a regular expression of the form `^...$`.
 * Gives nothing for one that needs more than characters, classes, groups and counts.
 */
export function patternGrammar(pattern: string): string | undefined {
  const body = /^\^(.+)\$$/.exec(pattern)?.[1];
  const parts = [...(body ?? "").matchAll(part)];
  if (parts.map(([text]) => text).join("") !== body) return undefined;
  const grammar = parts.map(([text, isOperator]) =>
    isOperator ? text.replace("?:", "") : characterClass(text),
  );
  return grammar.includes("[]") ? undefined : `(${grammar.join(" ")})`;
}

function characterClass(source: string): string {
  const matcher = new RegExp(source);
  const codes = plain.filter((c) => matcher.test(c)).map((c) => `\\x${c.charCodeAt(0).toString(16)}`);
  return `[${codes.join("")}]`;
}
