import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { extract } from "tar-stream";
import { expect, test } from "vitest";
import { packScripts } from "../../src/tasks/files.ts";
import { tempFolder } from "../support/files.ts";

async function uploaded(task: string) {
  const files: Record<string, string> = {};
  for await (const entry of (await packScripts(task, "tests")).pipe(extract())) {
    const { name, type, linkname } = entry.header;
    const content = await text(entry);
    if (type !== "directory") files[name] = type === "symlink" ? `-> ${linkname}` : content;
  }
  return files;
}

test(".harborignore keeps files out of the upload, and the deepest one decides", async () => {
  const task = tempFolder({
    "tests/test.sh": "true",
    "tests/.harborignore": "\uFEFF*.log\r\n/venv/\r\nbuild\r\n",
    "tests/a.log": "",
    "tests/A.LOG": "",
    "tests/venv/lib": "",
    "tests/data/.harborignore": "!kept.log\n!build/",
    "tests/data/build/out": "",
    "tests/data/build/out.log": "",
    "tests/data/kept.log": "kept",
    "tests/data/other.log": "",
  });
  symlinkSync("/usr/bin/python3", join(task, "tests/venv/python"));
  expect(await uploaded(task)).toEqual({
    "test.sh": "true",
    "A.LOG": "",
    "data/kept.log": "kept",
    "data/build/out": "",
  });
});

test("a link inside the task brings its target, and a dangling one stays a link", async () => {
  const task = tempFolder({ "tests/test.sh": "true", "environment/data/a": "a" });
  symlinkSync("../environment/data", join(task, "tests/data"));
  symlinkSync("made-later", join(task, "tests/report"));
  expect(await uploaded(task)).toEqual({ "test.sh": "true", "data/a": "a", report: "-> made-later" });
});

test("CRLF is mended only if the entry script was saved that way", async () => {
  const others = { "tests/other.sh": "a\r\n", "tests/data.txt": "a\r\n" };
  const withPatch = "#!/bin/bash\necho '+a line of a CRLF file\r\n' | git apply\n";
  expect(await uploaded(tempFolder({ "tests/test.sh": withPatch, ...others }))).toEqual({
    "test.sh": withPatch,
    "other.sh": "a\r\n",
    "data.txt": "a\r\n",
  });
  expect(await uploaded(tempFolder({ "tests/test.sh": "\uFEFF#!/bin/bash\r\n测试\r\n", ...others }))).toEqual(
    {
      "test.sh": "#!/bin/bash\n测试\n",
      "other.sh": "a\n",
      "data.txt": "a\r\n",
    },
  );
});
