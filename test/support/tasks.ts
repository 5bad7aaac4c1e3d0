import { baseImage } from "./docker.ts";

interface TaskSketch {
  instruction?: string;
  /** A shell condition that holds once the task is solved. */
  check?: string;
  solution?: string;
  /** Appended to task.toml. */
  toml?: string;
  files?: Record<string, string | Uint8Array>;
}

/** The files of a small task below tasks/, which runs in either sandbox. */
export function taskFiles(name: string, sketch: TaskSketch = {}) {
  const {
    instruction = `Create ${name}.txt.`,
    check = `[ -e ${name}.txt ]`,
    solution = `touch ${name}.txt`,
  } = sketch;
  const files = {
    "task.toml": `[metadata]\nembedded = true\n${sketch.toml ?? ""}\n`,
    "instruction.md": `${instruction}\n`,
    "environment/Dockerfile": `FROM ${baseImage}\nWORKDIR /app\n`,
    "tests/test.sh": `#!/bin/bash
if ${check}; then echo 1 > /logs/verifier/reward.txt
else echo "FAILED: ${name} is not as asked"; echo 0 > /logs/verifier/reward.txt; fi
`,
    "solution/solve.sh": `#!/bin/bash\n${solution}\n`,
    ...sketch.files,
  };
  return Object.fromEntries(
    Object.entries(files).map(([path, content]) => [`tasks/${name}/${path}`, content]),
  );
}
