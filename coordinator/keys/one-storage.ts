import { SECOND } from '../../shared/clock.js';
import type { Storage } from '../../shared/storage/storage.js';
import { fromNow, type Context } from '../context.js';
import { unlessDuplicate } from '../database/failures.js';
import { errors } from '../errors.js';
import { repeat } from '../repeat.js';
import type { Teardown } from '../teardown.js';
import { readStorageId } from './establish.js';

const CLAIM_LASTS = 30 * SECOND;

/**
 * Refuses a storage other than that of the coordinators which are running, as when each has a folder of its own.
 * They would scatter a device's packs. With all of them stopped, a fleet without snapshots may still move.
 */
export async function insistOnOneStorage(
  { db, clock, log }: Context,
  storage: Storage,
  teardown: Teardown,
): Promise<void> {
  const id = await readStorageId(storage);
  const _id = 'storage_in_use';
  const claim = async (): Promise<void> => {
    const claiming = db.singletons.updateOne(
      { _id, $or: [{ 'value.id': id }, { 'value.until': { $lte: clock.now() } }] },
      { $set: { value: { id, until: fromNow(clock, CLAIM_LASTS) } } },
      { upsert: true },
    );
    if (await unlessDuplicate(claiming)) return;
    // Two first claims of the same storage collide too.
    if (await db.singletons.findOne({ _id, 'value.id': id })) return;
    throw errors.storage_not_shared(storage.location, CLAIM_LASTS / SECOND);
  };

  await claim();
  teardown.add(() => db.singletons.deleteOne({ _id, 'value.id': id }));
  teardown.add(repeat('Claiming the storage', CLAIM_LASTS / 6, log, claim));
}
