import ipaddr from 'ipaddr.js';
import { MINUTE } from '../../shared/clock.js';
import { hasCode } from '../../shared/coded-error.js';
import type { Context } from '../context.js';
import { errors } from '../errors.js';
import { sha256Hex } from '../keys/digest.js';
import { GUESS_WINDOW } from '../margins.js';

/** The guesses that one account or address has made in a window. */
export interface GuessCount {
  _id: string;
  count: number;
  expires_at: Date;
}

export interface Allowance {
  key: string;
  most: number;
  /** Whether a right guess stays counted too. */
  countsRight?: true;
}

/** Whoever has one IPv6 address has its whole /64. */
export function networkOf(address: string): string {
  if (!ipaddr.isValid(address)) return 'unknown';
  const parsed = ipaddr.process(address);
  return parsed instanceof ipaddr.IPv6 ? parsed.parts.slice(0, 4).join(':') : parsed.toString();
}

/**
 * Makes a guess if every allowance has room. It is counted first, so that guesses made at once, on any
 * coordinators, cannot pass the limit. One that fails with the code `wrong` stays counted.
 */
export async function throttled<Result>(
  context: Context,
  allowances: Allowance[],
  wrong: string,
  guess: () => Promise<Result>,
): Promise<Result> {
  let toRefund: { window: Pick<GuessCount, '_id' | 'expires_at'>; countsRight?: true }[] = [];
  try {
    for (const { key, most, countsRight } of allowances) {
      const { count, ...window } = await countGuess(context, key);
      toRefund.push({ window, countsRight });
      const wait = window.expires_at.getTime() - context.clock.now().getTime();
      if (count > most) throw errors.sign_in_throttled(Math.ceil(wait / MINUTE));
    }
    const result = await guess();
    toRefund = toRefund.filter(({ countsRight }) => !countsRight);
    return result;
  } catch (error) {
    if (hasCode(error, wrong)) toRefund = [];
    throw error;
  } finally {
    for (const { window } of toRefund) await context.db.guesses.updateOne(window, { $inc: { count: -1 } });
  }
}

export async function countGuess({ db, clock }: Context, key: string): Promise<GuessCount> {
  const now = clock.now();
  const isOpen = { $gt: ['$expires_at', now] };
  const next = {
    count: { $cond: [isOpen, { $add: ['$count', 1] }, 1] },
    expires_at: { $cond: [isOpen, '$expires_at', new Date(now.getTime() + GUESS_WINDOW)] },
  };
  const options = { upsert: true, returnDocument: 'after' } as const;
  return (await db.guesses.findOneAndUpdate({ _id: sha256Hex(key) }, [{ $set: next }], options))!;
}
