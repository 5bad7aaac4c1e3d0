import type { Repository } from "./repository.ts";
import { gitRecords } from "./run.ts";

/** Every value of a git setting. Unlike a file in the repository, these can't arrive with a clone. */
export async function configValues(repo: Repository, name: string): Promise<string[]> {
  const prefix = `${name.toLowerCase()}\n`;
  const settings = await gitRecords(repo.root, ["config", "--list", "-z"], { asUser: true });
  return settings
    .filter((setting) => setting.startsWith(prefix))
    .map((setting) => setting.slice(prefix.length));
}
