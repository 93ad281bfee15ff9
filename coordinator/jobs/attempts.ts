import type { Filter } from 'mongodb';
import { fromNow, type Context } from '../context.js';
import { unlessDuplicate } from '../database/failures.js';
import { recordRun } from '../fleet/last-run.js';
import { RETRY_GROWTH } from '../margins.js';
import { ATTEMPT_FIELDS, type Job } from './job.js';
import { holding, leaseEnd, type Lease } from './lease.js';
import { recordFailures } from './logs.js';
import { decideOutcome, type Ending } from './outcome.js';
import { cancelJobs, type OpenJob } from './queue.js';

/**
 * Moves a pending job to running under a new fencing number. A backup needs a slot.
 * Undefined if someone else was quicker.
 */
export async function startAttempt(context: Context, pending: OpenJob): Promise<Job | undefined> {
  const { db, clock } = context;
  const device = await db.devices.findOneAndUpdate(
    { _id: pending.device_id },
    { $inc: { fence: 1 } },
    { returnDocument: 'after' },
  );
  if (!device) return undefined;
  // Whoever queued it had read the device before the hold.
  if (device.backups_held_at && pending.kind === 'backup')
    return void (await cancelJobs(context, { _id: pending._id }));

  const isFirst = pending.fence === 0;
  const once = { started_at: clock.now(), ...(pending.kind === 'backup' && { sources: device.sources }) };
  const started = db.jobs.findOneAndUpdate(
    {
      _id: pending._id,
      state: 'pending',
      fence: pending.fence,
      ...(pending.kind === 'backup' && { slot: { $exists: true } }),
    },
    {
      $set: {
        state: 'running',
        fence: device.fence,
        lease_expires_at: leaseEnd(context),
        ...(isFirst && once),
      },
      $inc: { attempts: 1 },
      $unset: { claim_by: true },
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

  const { state, failures, interruptions } = decideOutcome(job, ending);
  await recordFailures(context, lease, job.attempts, failures);
  const reported = ending.how === 'reported' ? ending : undefined;
  const report = {
    failures,
    interruptions,
    // Sources that earlier attempts saved are not run again, so their warnings must stay.
    warnings: [...new Set([...(job.warnings ?? []), ...(reported?.warnings ?? [])])],
    left_out: [...new Set([...(job.left_out ?? []), ...(reported?.left_out ?? [])])],
    ...(reported?.restored && job.kind === 'restore' && { restored: reported.restored }),
  };
  const moveTo = async (fields: Partial<Job>): Promise<true> => {
    const update = { $set: { ...report, ...fields }, $unset: ATTEMPT_FIELDS };
    const moved = await db.jobs.findOneAndUpdate(held, update, { returnDocument: 'after' });
    if (moved) {
      const codes = failures.map(({ code }) => code);
      log.info({ job: job._id, device: job.device_id, state: fields.state, codes }, 'An attempt ended');
      if (moved.unrecorded) await recordRun(context, moved);
    }
    return true;
  };

  if (state === 'pending') {
    const wait = reported ? timing.firstRetry * RETRY_GROWTH ** (job.attempts - interruptions - 1) : 0;
    if (await unlessDuplicate(moveTo({ state, not_before: fromNow(clock, wait) }))) return;
    report.warnings.push(
      'Another backup of this device was already waiting, and takes the place of a retry.',
    );
    // Nothing went wrong, so the device is not failing: its run goes on as the other job.
    if (ending.how === 'interrupted')
      return void (await moveTo({ state: 'canceled', finished_at: clock.now() }));
  }
  await moveTo({
    state: state === 'succeeded' ? state : 'failed',
    finished_at: clock.now(),
    ...(job.kind === 'backup' && { unrecorded: true }),
  });
}
