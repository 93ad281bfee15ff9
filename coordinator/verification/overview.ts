import { DAY } from '../../shared/clock.js';
import { fromNow, type Context } from '../context.js';
import { readPlatformSettings } from '../fleet/platform-settings.js';
import { PASS_INTERVAL_DAYS } from './cadence.js';

interface Totals {
  repositories: number;
  damaged: number;
  packBytes: number;
  drillBytes: number;
  oldestReadThrough: Date | null;
}

export interface Overview {
  budget: number;
  /** Over the repositories that have had a turn. Undefined until one has. */
  totals?: Totals;
  neededPerDay?: number;
  /** How many repositories have waited more than a day for a turn. */
  overdue: number;
  keepsUp?: boolean;
}

export async function overviewOf(context: Context): Promise<Overview> {
  const { db, clock } = context;
  const verified = { purging: { $exists: false } };
  const [{ verify_bytes_per_day: budget }, overdue, [totals]] = await Promise.all([
    readPlatformSettings(context),
    db.repositories.countDocuments({ ...verified, verify_at: { $lt: fromNow(clock, -DAY) } }),
    db.repositories
      .aggregate<Totals>([
        { $match: { ...verified, 'verification.drill': { $exists: true } } },
        {
          $group: {
            _id: null,
            repositories: { $sum: 1 },
            damaged: { $sum: { $cond: ['$verification.damage', 1, 0] } },
            packBytes: { $sum: '$verification.pack_bytes' },
            drillBytes: { $sum: '$verification.drill_bytes' },
            oldestReadThrough: { $min: '$verification.read_through_at' },
          },
        },
      ])
      .toArray(),
  ]);
  if (!totals) return { budget, overdue, keepsUp: overdue > 0 ? false : undefined };
  const neededPerDay = Math.ceil(totals.packBytes / PASS_INTERVAL_DAYS + totals.drillBytes);
  return { budget, totals, neededPerDay, overdue, keepsUp: overdue === 0 && neededPerDay <= budget };
}
