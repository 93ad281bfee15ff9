import { MINUTE } from '../../shared/clock.js';
import type { Forecaster } from '../capacity/usage.js';
import { fromNow, type Context } from '../context.js';
import { unlessDuplicate } from '../database/failures.js';
import { whileRenewing } from '../repeat.js';
import { reviewConcerns, reviewSpace } from './concern-review.js';
import { reviewDevices } from './device-review.js';
import { tellChannels } from './telling.js';

const LEASE = MINUTE;
const SPACE_INTERVAL = 5 * MINUTE;

/** How coordinators take turns to look for problems. */
export interface Watch {
  _id: 'fleet';
  /** Counts the passes, and is the fencing number of the present one. */
  pass: number;
  /** The channels know of the news in all passes up to this one. */
  published?: number;
  held_until: Date | null;
  space_reviewed_at?: Date;
}

/** Writes to the watch. False if the lease was lost. */
type Recorder = (fields: Partial<Watch>) => Promise<boolean>;

/** Brings the alerts up to date, and puts what is news in the outbox. False if another coordinator is doing so. */
export async function watchFleet(context: Forecaster): Promise<boolean> {
  const { db, clock, log } = context;
  // No lease is longer than ours, unless a wrong clock gave it.
  const free = { held_until: { $not: { $gt: clock.now(), $lte: fromNow(clock, 2 * LEASE) } } };
  const watch = await unlessDuplicate(
    db.watch.findOneAndUpdate(
      { _id: 'fleet', ...free },
      { $inc: { pass: 1 }, $set: { held_until: fromNow(clock, LEASE) } },
      { upsert: true, returnDocument: 'after' },
    ),
  );
  if (!watch) return false;

  const ours = { _id: watch._id, pass: watch.pass, held_until: { $ne: null } };
  const record = async ($set: Partial<Watch>): Promise<boolean> =>
    (await db.watch.updateOne(ours, { $set })).matchedCount > 0;
  const renew = (): Promise<boolean> => record({ held_until: fromNow(clock, LEASE) });
  try {
    await whileRenewing(log, { name: "the watch's lease", lasts: LEASE, renew }, async () => {
      await review(context, watch, record);
      if (await publish(context, watch, record)) await tellChannels(context, watch.pass);
    });
    return true;
  } finally {
    await record({ held_until: null });
  }
}

async function review(context: Forecaster, { space_reviewed_at }: Watch, record: Recorder): Promise<void> {
  const { clock, log } = context;
  // One part that fails must not silence the others.
  const tolerate = (error: unknown): void =>
    log.warn({ err: error }, 'Some alerts could not be brought up to date');
  await reviewDevices(context).catch(tolerate);
  await reviewConcerns(context).catch(tolerate);
  if (Math.abs(clock.now().getTime() - (space_reviewed_at?.getTime() ?? 0)) < SPACE_INTERVAL) return;
  await record({ space_reviewed_at: clock.now() });
  await reviewSpace(context).catch(tolerate);
}

/** Numbers the changes with this pass, and marks the channels that they concern. False if the lease was lost. */
async function publish({ db }: Context, { pass, published = 0 }: Watch, record: Recorder): Promise<boolean> {
  const renumber = async (from: number | null, to: number | null): Promise<void> => {
    await db.alerts.updateMany({ opened_in: from }, { $set: { opened_in: to } });
    await db.alerts.updateMany({ open: false, resolved_in: from }, { $set: { resolved_in: to } });
  };
  await renumber(null, pass);
  // Also those of a pass that was cut short.
  const news = { $or: [{ opened_in: { $gt: published } }, { open: false, resolved_in: { $gt: published } }] };
  const customers = await db.alerts.distinct('tenant_id', news);
  if (customers.length > 0)
    await db.channels.updateMany({ tenant_id: { $in: [null, ...customers] } }, { $max: { news_in: pass } });
  if (await record({ published: pass })) return true;

  // Channels may have moved past this number while we stood still. Telling twice is better than never.
  await renumber(pass, null);
  return false;
}
