import { execFileSync } from "node:child_process";

/** Workers and the command line run from dist/. */
export default function build() {
  execFileSync(process.execPath, ["esbuild.js"], { stdio: "inherit" });
}
