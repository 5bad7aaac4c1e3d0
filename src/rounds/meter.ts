import { connectModel } from "../models/connect.ts";
import type { Model } from "../models/model.ts";
import { costOf } from "../models/price.ts";
import type { ModelReply } from "../schema/message.ts";
import { openLedger, type Payment } from "../store/spend.ts";
import { CONFIG_FILE, type Workspace } from "./workspace.ts";

export interface Meter extends Disposable {
  /** The model of a role. Each of its calls goes into the run's ledger. */
  modelFor(role: Payment["role"]): Promise<Model>;
}

export async function openMeter({ config, store }: Workspace, run: string): Promise<Meter> {
  const ledger = await openLedger(store, run);
  return {
    async modelFor(role): Promise<Model> {
      const evolver = config.evolverModel ?? config.model;
      const settings = { agent: config.model, evolver, debugger: config.debuggerModel ?? evolver }[role];
      if (!settings) {
        throw new Error(
          `${CONFIG_FILE} names no model. Run "ahe init --model PROVIDER/NAME", or "AHE: Choose Model" in the editor.`,
        );
      }
      const model = await connectModel(settings);
      return {
        settings,
        async complete(...request): Promise<ModelReply> {
          const reply = await model.complete(...request);
          ledger.append({
            format: 1,
            role,
            usage: reply.usage,
            cost: (await costOf(settings, reply.usage)) ?? null,
          });
          return reply;
        },
      };
    },
    [Symbol.dispose]: ledger[Symbol.dispose],
  };
}
