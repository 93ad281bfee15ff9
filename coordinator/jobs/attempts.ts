import type { Filter } from 'mongodb';
import { MINUTE, SECOND } from '../../shared/clock.js';
import { fromNow, type Context } from '../context.js';
import { unlessDuplicate } from '../database/failures.js';
import { RETRY_GROWTH } from '../margins.js';
import type { Job } from './job.js';
import { holding, leaseEnd, leaseOf, type Lease } from './lease.js';
import { decideOutcome, type Ending } from './outcome.js';
import type { OpenJob } from './queue.js';

/** Time for agents to find a coordinator that was away, before their silence is held against them. */
const RECONNECTION_GRACE = 2 * MINUTE;

/** Moves a pending job to running under a new fencing number. Undefined if someone else was quicker. */
export async function startAttempt(context: Context, pending: OpenJob): Promise<Job | undefined> {
  const { db, clock } = context;
  const device = await db.devices.findOneAndUpdate(
    { _id: pending.device_id },
    { $inc: { fence: 1 } },
    { returnDocument: 'after' },
  );
  if (!device) return undefined;

  const isFirst = pending.fence === 0;
  const once = { started_at: clock.now(), ...(pending.kind === 'backup' && { sources: device.sources }) };
  const started = db.jobs.findOneAndUpdate(
    { _id: pending._id, state: 'pending', fence: pending.fence },
    {
      $set: {
        state: 'running',
        fence: device.fence,
        lease_expires_at: leaseEnd(context),
        ...(isFirst && once),
      },
      $inc: { attempts: 1 },
    },
    { returnDocument: 'after' },
  );
  return (await unlessDuplicate(started)) ?? undefined;
}

/** Finishes the job or queues it again. Does nothing if the lease is already lost, so it is safe to repeat. */
export async function endAttempt(
  context: Context,
  lease: Lease,
  ending: Ending,
  onlyIf: Filter<Job> = {},
): Promise<void> {
  const { db, clock, log, timing } = context;
  const held = { ...holding(lease), ...onlyIf };
  const job = await db.jobs.findOne(held);
  if (!job) return;

  const { state, failures } = decideOutcome(job, ending);
  const reported = ending.how === 'reported' ? ending : undefined;
  const report = {
    failures,
    // Sources that earlier attempts saved are not run again, so their warnings must stay.
    warnings: [...new Set([...(job.warnings ?? []), ...(reported?.warnings ?? [])])],
    ...(reported?.restored && job.kind === 'restore' && { restored: reported.restored }),
  };
  const moveTo = async (fields: Partial<Job>): Promise<true> => {
    const update = { $set: { ...report, ...fields }, $unset: { progress: true as const } };
    if ((await db.jobs.updateOne(held, update)).modifiedCount > 0) {
      const codes = failures.map(({ code }) => code);
      log.info({ job: job._id, device: job.device_id, state: fields.state, codes }, 'An attempt ended');
    }
    return true;
  };

  if (state === 'pending') {
    const wait = reported ? timing.firstRetry * RETRY_GROWTH ** (job.attempts - 1) : 0;
    if (await unlessDuplicate(moveTo({ state, not_before: fromNow(clock, wait) }))) return;
    report.warnings.push(
      'Another backup of this device was already waiting, and takes the place of a retry.',
    );
  }
  await moveTo({ state: state === 'succeeded' ? state : 'failed', finished_at: clock.now() });
}

/** Gives a task, to be repeated, that takes away the leases which have gone without progress for too long. */
export function leaseReaper(context: Context): () => Promise<void> {
  const { db, clock, timing } = context;
  const graceEnd = (): Date => fromNow(clock, Math.min(timing.lease, RECONNECTION_GRACE));
  const reason = `The device made no progress for ${timing.lease / SECOND} seconds: it hung, slept or lost its link.`;
  let notBefore = graceEnd();

  return async () => {
    if (clock.now() < notBefore) return;
    const lapsed = { lease_expires_at: { $lte: clock.now() } };
    try {
      for (const job of await db.jobs.find({ state: 'running', ...lapsed }, { limit: 1000 }).toArray()) {
        await endAttempt(context, leaseOf(job), { how: 'lost', reason }, lapsed);
      }
    } catch (error) {
      // While the database is away nobody can renew a lease.
      notBefore = graceEnd();
      throw error;
    }
  };
}
