import { DAY } from '../../shared/clock.js';
import type { Context } from '../context.js';
import { establishSingleton, readSingleton } from '../database/singletons.js';
import { readPlatformSettings } from '../fleet/platform-settings.js';
import { MAX_SLICE_BYTES } from './cadence.js';

/** What all coordinators together have read ahead of the budget. Time pays it off. */
export interface Debt {
  bytes: number;
  at: Date;
}

const HOURS_PER_DAY = 24;

function owed({ bytes, at }: Debt, bytesPerDay: number, now: Date): number {
  return Math.max(0, bytes - (Math.max(0, now.getTime() - at.getTime()) * bytesPerDay) / DAY);
}

/** How much of a pass a turn may read now. Zero while verification is an hour's budget ahead. */
export async function sliceAllowed(context: Context): Promise<number> {
  const { verify_bytes_per_day: budget } = await readPlatformSettings(context);
  const debt = await readSingleton(context.db, 'verification_debt');
  const hourly = budget / HOURS_PER_DAY;
  return debt && owed(debt, budget, context.clock.now()) >= hourly ? 0 : Math.min(hourly, MAX_SLICE_BYTES);
}

export async function spend(context: Context, bytes: number): Promise<void> {
  const { db, clock } = context;
  const { verify_bytes_per_day: budget } = await readPlatformSettings(context);
  for (;;) {
    const at = clock.now();
    const debt = await establishSingleton(db, 'verification_debt', () => ({ bytes: 0, at }));
    const { matchedCount } = await db.singletons.updateOne(
      { _id: 'verification_debt', value: debt },
      { $set: { value: { bytes: owed(debt, budget, at) + bytes, at: at > debt.at ? at : debt.at } } },
    );
    if (matchedCount > 0) return;
  }
}
