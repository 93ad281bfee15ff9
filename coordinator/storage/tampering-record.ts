import type { CensusTaker } from '../capacity/census-thread.js';
import type { Context } from '../context.js';
import { readSingleton, writeSingleton } from '../database/singletons.js';
import { noTampering, type FleetStorage, type Tampering } from './fleet-storage.js';

/** Keeps what a walk of `folder` found. Only a walk of the whole bucket can show that all is well. */
export async function recordTampering(
  { db, clock }: Context,
  folder: string,
  found: Tampering,
): Promise<void> {
  const before = await readSingleton(db, 'tampering');
  const objects = Math.max(found.hidden + found.overwritten, folder === '' ? 0 : (before?.objects ?? 0));
  if (objects === 0) await db.singletons.deleteOne({ _id: 'tampering' });
  else await writeSingleton(db, 'tampering', { objects, since: before?.since ?? clock.now() });
}

/** A sample lists every version anyway, so the bucket is walked again only if it saw some that are not ours. */
export function noticingTampering(
  context: Context,
  { history }: FleetStorage,
  takeCensus: CensusTaker,
): CensusTaker {
  if (!history) return takeCensus;
  return async (only, signal) => {
    const census = await takeCensus(only, signal);
    if (only !== undefined) return census;
    try {
      const found = census.total.foreign ? await history.findTampering('', signal) : noTampering();
      await recordTampering(context, '', found);
    } catch (error) {
      context.log.warn({ err: error }, 'The bucket could not be checked for tampering');
    }
    return census;
  };
}
