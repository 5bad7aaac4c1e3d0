import { join } from "node:path";
import * as z from "zod";
import { totalUsage, Usage } from "../schema/message.ts";
import { type Log, openLog, readLog } from "./files.ts";
import type { Store } from "./store.ts";

/** One model call. Calls of trials that were cut short are here too: they were paid for. */
export const Payment = z.object({
  format: z.literal(1),
  role: z.enum(["agent", "debugger", "evolver"]),
  usage: Usage,
  /** US dollars, or null if the price is unknown. */
  cost: z.number().nullable(),
});
export type Payment = z.infer<typeof Payment>;

export type Spend = Pick<Payment, "usage" | "cost">;

/** `run` is "round-2" or "eval-5". */
const ledgerPath = (store: Store, run: string): string => join(store.folder, "spend", `${run}.jsonl`);

export function openLedger(store: Store, run: string): Promise<Log<Payment>> {
  return openLog(ledgerPath(store, run));
}

export function readPayments(store: Store, run: string): Promise<Payment[]> {
  return readLog(ledgerPath(store, run), Payment);
}

export function totalSpend(payments: Spend[]): Spend {
  const isPriced = payments.every(({ cost }) => cost !== null);
  return {
    usage: totalUsage(payments.map(({ usage }) => usage)),
    cost: isPriced ? payments.reduce((sum, { cost }) => sum + (cost ?? 0), 0) : null,
  };
}
