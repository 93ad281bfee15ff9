import { dayOf } from '../capacity/samples.js';
import type { Context } from '../context.js';
import { unlessDuplicate } from '../database/failures.js';

/** What one customer may have the coordinator send in a UTC day. Mail counts once for each recipient. */
export const DAILY_ALLOWANCE = { emails: 1000, tests: 30 };

export interface Allowance {
  _id: string;
  used: number;
  created_at: Date;
}

/**
 * Takes `amount` from a customer's allowance, and gives the way to put some back. Undefined if too little is left.
 * The platform's own messages have no limit.
 */
export async function takeAllowance(
  { db, clock }: Context,
  tenant_id: string | null,
  what: keyof typeof DAILY_ALLOWANCE,
  amount: number,
): Promise<((unused: number) => Promise<unknown>) | undefined> {
  if (tenant_id === null) return () => Promise.resolve();
  const _id = `${tenant_id} ${what} ${dayOf(clock.now())}`;
  await unlessDuplicate(db.allowances.insertOne({ _id, used: 0, created_at: clock.now() }));
  const fits = { _id, used: { $lte: DAILY_ALLOWANCE[what] - amount } };
  if ((await db.allowances.updateOne(fits, { $inc: { used: amount } })).matchedCount === 0) return undefined;
  return (unused) => db.allowances.updateOne({ _id }, { $inc: { used: -unused } });
}
