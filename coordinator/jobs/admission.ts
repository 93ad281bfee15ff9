import { fromNow, type Context } from '../context.js';
import { unlessDuplicate } from '../database/failures.js';
import { readPlatformSettings } from '../fleet/platform-settings.js';
import { READINESS_LIFETIME, SLOT_CLAIM_LIMIT } from '../margins.js';
import { sharedRuns } from '../shared-runs.js';
import { shareOut, type Grant, type Slot, type WaitingLine } from './fair-share.js';
import type { OpenJob } from './queue.js';

/**
 * Decides which backups may run. The coordinator that has a device's stream marks its backup as ready, any
 * coordinator grants it a slot, and the first one then starts it. So the queue is one for the whole platform,
 * and a device that is offline holds no place in it.
 */
export class Admission {
  private readonly grant = sharedRuns(() => grantSlots(this.context));

  constructor(private readonly context: Context) {}

  /** Puts these backups, whose agents could start them now, in the queue or keeps them there. Then grants slots. */
  async offer(jobs: OpenJob[]): Promise<void> {
    const { db, clock } = this.context;
    const renewBy = fromNow(clock, READINESS_LIFETIME / 2);
    const ids = jobs.filter(({ ready_until }) => !ready_until || ready_until < renewBy).map(({ _id }) => _id);
    if (ids.length > 0) {
      await db.jobs.updateMany(
        { _id: { $in: ids }, state: 'pending', slot: { $exists: false } },
        { $set: { ready_until: fromNow(clock, READINESS_LIFETIME) } },
        { hint: '_id_' },
      );
    }
    await this.grant();
  }
}

async function grantSlots(context: Context): Promise<void> {
  const { db, clock } = context;
  // The agent went away, or a restore came first, between the grant and the start.
  await db.jobs.updateMany(
    { claim_by: { $lte: clock.now() }, state: 'pending' },
    { $unset: { slot: true, claim_by: true } },
  );
  const { max_concurrent_runs: limit } = await readPlatformSettings(context);

  for (;;) {
    const held = await db.jobs
      .find({ 'slot.platform': { $gte: 0 } })
      .project<{ tenant_id: string; slot: Slot }>({ tenant_id: 1, slot: 1 })
      .toArray();
    if (held.length >= limit) return;
    const grants = shareOut(limit, held, await waitingLines(context, limit - held.length));
    if (grants.length === 0 || (await record(context, grants))) return;
  }
}

/** The customer whose oldest backup has waited longest comes first. */
async function waitingLines({ db, clock }: Context, most: number): Promise<WaitingLine[]> {
  const groups = await db.jobs
    .aggregate<{ _id: string; job_ids: string[] }>([
      { $match: { ready_until: { $gt: clock.now() } } },
      {
        $group: {
          _id: '$tenant_id',
          since: { $min: '$queued_at' },
          job_ids: { $topN: { n: most, sortBy: { queued_at: 1, _id: 1 }, output: '$_id' } },
        },
      },
      { $sort: { since: 1, _id: 1 } },
    ])
    .toArray();
  if (groups.length === 0) return [];
  const owners = await db.tenants.find({ _id: { $in: groups.map(({ _id }) => _id) } }).toArray();
  const tenants = new Map(owners.map((tenant) => [tenant._id, tenant]));
  return groups.map(({ _id, job_ids }) => ({
    tenant_id: _id,
    limit: tenants.get(_id)?.max_concurrent_runs ?? null,
    last_turn: tenants.get(_id)?.last_turn ?? 0,
    job_ids,
  }));
}

/** False if another coordinator took one of the slots first. */
async function record({ db, clock }: Context, grants: Grant[]): Promise<boolean> {
  const claim_by = fromNow(clock, SLOT_CLAIM_LIMIT);
  const writes = grants.map(({ job_id, slot }) => ({
    updateOne: {
      filter: { _id: job_id, state: 'pending' as const, ready_until: { $exists: true } },
      update: { $set: { slot, claim_by }, $unset: { ready_until: true as const } },
    },
  }));
  if (!(await unlessDuplicate(db.jobs.bulkWrite(writes)))) return false;
  const turns = new Map(grants.map(({ tenant_id, turn }) => [tenant_id, turn]));
  await db.tenants.bulkWrite(
    [...turns].map(([_id, last_turn]) => ({
      updateOne: { filter: { _id }, update: { $max: { last_turn } } },
    })),
  );
  return true;
}
