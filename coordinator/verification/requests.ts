import { fromNow, type Context } from '../context.js';
import { errors } from '../errors.js';
import { FIRST_TURN_DELAY } from './cadence.js';

/** Has all of a repository read, and a drill run, ahead of the queue and outside the budget. */
export async function askToVerify({ db }: Context, device_id: string): Promise<void> {
  const stored = await db.snapshots.findOne({ device_id }, { projection: { _id: 1 } });
  const asked =
    stored &&
    (await db.repositories.updateOne(
      { _id: device_id, purging: { $exists: false } },
      { $set: { verify_asked: true } },
    ));
  if (!asked?.matchedCount) throw errors.nothing_to_verify();
}

/** A new snapshot may have healed damage, or be the first that can be proven. */
export async function lookAgainAfterBackup({ db, clock }: Context, _id: string): Promise<void> {
  await db.repositories.updateOne(
    { _id, 'verification.damage': { $exists: true } },
    { $min: { verify_at: clock.now() } },
  );
  await db.repositories.updateOne(
    { _id, 'verification.proven_at': { $exists: false } },
    { $min: { verify_at: fromNow(clock, FIRST_TURN_DELAY) } },
  );
}
