import { MINUTE, SECOND } from '../../shared/clock.js';
import { fromNow, type Context } from '../context.js';
import { isOutage } from '../database/failures.js';
import { isOnline } from '../fleet/agents.js';
import { endAttempt } from './attempts.js';
import { leaseOf } from './lease.js';
import type { Ending } from './outcome.js';

/** Time for agents to find a coordinator that was away, before their silence is held against them. */
const RECONNECTION_GRACE = 2 * MINUTE;

/** Gives a task, to be repeated, that takes away the leases which have gone without progress for too long. */
export function leaseReaper(context: Context): () => Promise<void> {
  const { db, clock, log, timing } = context;
  const graceEnd = (): Date => fromNow(clock, Math.min(timing.lease, RECONNECTION_GRACE));
  const stall = `The run made no progress for ${timing.lease / SECOND} seconds`;
  const hung: Ending = { how: 'hung', reason: `${stall}, though its device was online.` };
  const interrupted: Ending = { how: 'interrupted', reason: `${stall}: its device slept or lost its link.` };
  let notBefore = graceEnd();

  return async () => {
    if (clock.now() < notBefore) return;
    const lapsed = { lease_expires_at: { $lte: clock.now() } };
    try {
      for (const job of await db.jobs.find({ state: 'running', ...lapsed }, { limit: 1000 }).toArray()) {
        const agent = await db.agents.findOne({ device_id: job.device_id, revoked: false });
        const ending = agent && isOnline(agent, clock.now()) ? hung : interrupted;
        await endAttempt(context, leaseOf(job), ending, lapsed).catch((error: unknown) => {
          if (isOutage(error)) throw error;
          // One job that cannot be written must not keep all the others' leases alive.
          log.error({ err: error, job: job._id }, 'A lapsed lease could not be ended');
        });
      }
    } catch (error) {
      // While the database is away nobody can renew a lease.
      notBefore = graceEnd();
      throw error;
    }
  };
}
