import { join } from "node:path";

/** A file that ships with AHE. This module lies one folder below the package root, in source and in bundles. */
export function installedPath(...parts: string[]): string {
  return join(import.meta.dirname, "..", ...parts);
}
