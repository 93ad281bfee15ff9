import type { Storage } from '../../shared/storage/storage.js';
import type { Context } from '../context.js';
import { readSingleton } from '../database/singletons.js';
import { errors } from '../errors.js';
import { listVolumes } from './volumes.js';

/** A blank coordinator on a fleet's storage would turn its agents away, and in time replace its copies with blank ones. */
export async function refuseIfUnrecovered({ db }: Context, storage: Storage): Promise<void> {
  const isBlank = async (): Promise<boolean> => !(await readSingleton(db, 'authority'));
  // Asked again after the listing, since another coordinator may be making the same first start.
  const isLost = (await isBlank()) && (await listVolumes(storage)).size > 0 && (await isBlank());
  if (await readSingleton(db, 'recovering')) throw errors.recovery_unfinished();
  if (isLost) throw errors.recovery_needed(storage.location);
}
