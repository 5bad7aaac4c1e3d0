import fc from "fast-check";

/** Shapes of text whose blank lines, brackets and repeated lines tempt a line diff to pair the wrong ones. */
const shapes = fc.constantFrom(
  (name: string) => [`- ${name}`],
  (name: string) => ["", `## ${name}`, `${name}.`],
  (name: string) => [`${name}() {`, `  ${name}++;`, "  return undefined;", "}", ""],
  (name: string) => ["/**", ` * ${name}`, " */", `${name}() {`, `  ${name}++;`, "},"],
);

const NAMES = ["alpha", "bravo", "cedar", "dusk", "echo", "fjord", "gym", "ivy", "jump", "kiwi"];

type Kind = "append" | "insert" | "rewrite" | "delete";

interface Block {
  before: string[];
  after: string[];
  by?: number;
}

/**
 * Edits to one file, one after the other and each to a block of its own, and the order in which they are
 * decided. `text(made)` is the file with just those edits made, which is what a merge of them must give.
 */
export function stories(kinds: Kind[], { mixShapes = false } = {}) {
  const step = fc.record({
    kind: fc.constantFrom(...kinds),
    at: fc.nat(20),
    ownShape: shapes,
    fate: fc.constantFrom("accept", "reject", "the user's"),
    turn: fc.nat(20),
  });
  return fc
    .record({ shape: shapes, size: fc.nat(4), steps: fc.array(step, { minLength: 2, maxLength: 6 }) })
    .map(({ shape, size, steps }) => {
      const blocks: Block[] = NAMES.slice(6, 6 + size).map((name) => ({ before: shape(name), after: [] }));
      for (const [by, { kind, at, ownShape }] of steps.entries()) {
        const after = (mixShapes ? ownShape : shape)(NAMES[by]);
        const free = blocks.filter((block) => block.by === undefined);
        const target = free[at % free.length];
        const position = kind === "insert" ? at % (blocks.length + 1) : blocks.length;
        if (target && kind === "rewrite") Object.assign(target, { by, after });
        else if (target && kind === "delete") target.by = by;
        else blocks.splice(position, 0, { before: [], after, by });
      }
      const parts = (made: (edit: number) => boolean) =>
        blocks.map(({ before, after, by }) =>
          (by !== undefined && made(by) ? after : before).map((line) => `${line}\n`).join(""),
        );
      const fates = steps.map(({ fate }) => fate);
      const order = [...steps.keys()]
        .filter((i) => fates[i] !== "the user's")
        .sort((a, b) => steps[a].turn - steps[b].turn);
      return { blocks, fates, order, parts, text: (made: (edit: number) => boolean) => parts(made).join("") };
    });
}
