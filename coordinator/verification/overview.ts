import { DAY } from '../../shared/clock.js';
import type { RecentFigures } from '../capacity/recent-figures.js';
import { fromNow, type Context } from '../context.js';
import { readPlatformSettings } from '../fleet/platform-settings.js';
import { PASS_INTERVAL_DAYS } from './cadence.js';

interface Totals {
  repositories: number;
  packBytes: number;
  drillBytes: number;
  oldestReadThrough: Date | null;
}

export interface Overview {
  budget: number;
  damaged: number;
  /** Of `totals` and `overdue`. */
  asOf: Date;
  /** Over the repositories that have had a turn. Undefined until one has. */
  totals?: Totals;
  neededPerDay?: number;
  /** How many repositories have waited more than a day for a turn. */
  overdue: number;
  keepsUp?: boolean;
}

const VERIFIED = { purging: { $exists: false } };
const DRILLED = { ...VERIFIED, 'verification.drill': { $exists: true } };

export async function overviewOf(context: Context & { recentFigures: RecentFigures }): Promise<Overview> {
  const [{ verify_bytes_per_day: budget }, damaged, { figure, asOf }] = await Promise.all([
    readPlatformSettings(context),
    context.db.repositories.countDocuments({ ...DRILLED, 'verification.damage': { $exists: true } }),
    context.recentFigures.get({}, ['verification'], () => sumRepositories(context)),
  ]);
  const { totals, overdue } = figure;
  const known = { budget, damaged, overdue, asOf };
  if (!totals) return { ...known, keepsUp: overdue > 0 ? false : undefined };
  const neededPerDay = Math.ceil(totals.packBytes / PASS_INTERVAL_DAYS + totals.drillBytes);
  return { ...known, totals, neededPerDay, keepsUp: overdue === 0 && neededPerDay <= budget };
}

async function sumRepositories({ db, clock }: Context): Promise<Pick<Overview, 'totals' | 'overdue'>> {
  const sums = {
    _id: null,
    repositories: { $sum: 1 },
    packBytes: { $sum: '$verification.pack_bytes' },
    drillBytes: { $sum: '$verification.drill_bytes' },
    oldestReadThrough: { $min: '$verification.read_through_at' },
  };
  const [overdue, [totals]] = await Promise.all([
    db.repositories.countDocuments({ ...VERIFIED, verify_at: { $lt: fromNow(clock, -DAY) } }),
    db.repositories.aggregate<Totals>([{ $match: DRILLED }, { $group: sums }]).toArray(),
  ]);
  return { totals, overdue };
}
