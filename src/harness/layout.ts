/** A file's place registers it. */
const PLACES = {
  "system prompt": /^system-prompt\.md$/,
  memory: /^memory\.md$/,
  "tool description": /^tools\/([a-zA-Z][\w-]{0,63})\.yaml$/,
  "tool implementation": /^tools\/([a-zA-Z][\w-]{0,63})\.ts$/,
  middleware: /^middleware\/(\w[\w.-]*)\.ts$/,
  skill: /^skills\/(\w[\w-]*)(?:\/[\w-]+(?:\.[\w-]+)*)+$/,
  "sub-agent": /^agents\/([a-zA-Z][\w-]{0,63})\.md$/,
  library: /^lib(?:\/\w[\w.-]*)+\.ts$/,
};

export type ComponentKind = keyof typeof PLACES;
export const COMPONENT_KINDS = Object.keys(PLACES) as ComponentKind[];

/** Any of the places, as the source of a regular expression. */
export const COMPONENT_PATH = Object.values(PLACES)
  .map(({ source }) => source.slice(1, -1))
  .join("|");

export const LAYOUT =
  "system-prompt.md, memory.md, tools/NAME.yaml, tools/NAME.ts, middleware/NAME.ts, skills/NAME/SKILL.md, agents/NAME.md or lib/NAME.ts";

export interface Component {
  kind: ComponentKind;
  name: string;
  path: string;
}

export function componentAt(path: string): Component | undefined {
  for (const kind of COMPONENT_KINDS) {
    const match = PLACES[kind].exec(path);
    if (match) return { kind, name: match[1] ?? path, path };
  }
  return undefined;
}

/** Files for people and their editors, which the agent never gets. */
export function isSupportFile(path: string): boolean {
  return /^(ahe\.d\.ts|tsconfig\.json|readme\.md)$|(^|\/)(\.|thumbs\.db$|desktop\.ini$)/i.test(path);
}
