import { parse as parseYaml } from "yaml";
import * as z from "zod";
import type { HarnessFiles } from "../schema/change.ts";
import { ToolDescription } from "../schema/message.ts";
import { messageOf, parseFile } from "../schema/parse.ts";
import { type Component, type ComponentKind, componentAt, isSupportFile, LAYOUT } from "./layout.ts";

export const SKILL_TOOL = "load_skill";

/** A harness as plain data. Its code is still text: only the isolate runs it. */
export interface Harness {
  systemPrompt: string;
  memory: string;
  tools: ToolDescription[];
  /** Paths, in the order in which their hooks run. */
  middleware: string[];
  skills: { name: string; description: string; files: Record<string, string> }[];
  subAgents: { name: string; description: string; prompt: string; tools?: string[] }[];
  code: Record<string, string>;
}

const Description = z.string().trim().min(1);

const ToolFile = z.strictObject({
  description: Description,
  parameters: ToolDescription.shape.parameters
    .default({ type: "object", properties: {} })
    .superRefine((schema, context) => {
      try {
        if (schema.type !== "object") throw new Error('must be a JSON Schema with "type: object"');
        z.fromJSONSchema(schema);
      } catch (error) {
        context.addIssue({ code: "custom", message: messageOf(error) });
      }
    }),
});

const SkillHeader = z.object({ description: Description });

const SubAgentHeader = z.strictObject({
  name: z.string().optional(),
  description: Description,
  tools: z.preprocess(
    (tools) => (typeof tools === "string" ? tools.trim().split(/\s*,\s*/) : tools),
    z.array(z.string()).optional(),
  ),
});

/** Throws on the first fault, naming its file. */
export function readHarness(files: HarnessFiles): Harness {
  const components = [...files.keys()]
    .filter((path) => !isSupportFile(path))
    .sort()
    .map((path) => componentAt(path) ?? fault(path, `is not a component. A harness file is ${LAYOUT}.`));
  const all = (kind: ComponentKind): Component[] => components.filter((component) => component.kind === kind);
  const text = (path: string): string => files.get(path) ?? fault(path, "is missing.");

  const toolNames = new Set(
    [...all("tool description"), ...all("tool implementation")].map(({ name }) => name),
  );
  const tools = [...toolNames].map((name) => {
    text(`tools/${name}.ts`);
    if (name === SKILL_TOOL) fault(`tools/${name}.yaml`, "has the name of the built-in tool for skills.");
    return { name, ...parseFile(`tools/${name}.yaml`, text(`tools/${name}.yaml`), parseYaml, ToolFile) };
  });

  const skills = [...new Set(all("skill").map(({ name }) => name))].map((name) => {
    const folder = `skills/${name}/`;
    const { header, body } = frontMatter(`${folder}SKILL.md`, text(`${folder}SKILL.md`), SkillHeader);
    const own = all("skill").filter((component) => component.name === name);
    const others = Object.fromEntries(own.map(({ path }) => [path.slice(folder.length), text(path)]));
    return { name, description: header.description, files: { ...others, "SKILL.md": body } };
  });

  const subAgents = all("sub-agent").map(({ name, path }) => {
    const { header, body } = frontMatter(path, text(path), SubAgentHeader);
    if (toolNames.has(name) || [SKILL_TOOL, "main"].includes(name))
      fault(path, `the name "${name}" is taken.`);
    const unknown = header.tools?.find((tool) => !toolNames.has(tool));
    if (unknown !== undefined) fault(path, `tools: the harness has no tool "${unknown}".`);
    return { name, description: header.description, prompt: body, tools: header.tools };
  });

  const code = [...all("tool implementation"), ...all("middleware"), ...all("library")];
  return {
    systemPrompt: text("system-prompt.md").trim(),
    memory: files.get("memory.md")?.trim() ?? "",
    tools,
    middleware: all("middleware").map(({ path }) => path),
    skills,
    subAgents,
    code: Object.fromEntries(code.map(({ path }) => [path, text(path)])),
  };
}

function frontMatter<T>(path: string, text: string, schema: z.ZodType<T>): { header: T; body: string } {
  const [, header, body = ""] = /^---[ \t]*(\n.*?)\n---[ \t]*(?:\n(.*))?$/s.exec(text.trim()) ?? [];
  if (header === undefined)
    fault(path, 'must start with front matter: a "description:" between two "---" lines.');
  return { header: parseFile(path, header, parseYaml, schema), body: body.trim() };
}

function fault(path: string, cause: string): never {
  throw new Error(`${path}: ${cause}`);
}
