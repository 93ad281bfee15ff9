import type { Context } from '../context.js';
import { unlessDuplicate } from '../database/failures.js';
import { FIRST_STATE, type CopyState } from './pace.js';

const { _id } = FIRST_STATE;

export async function readCopyState({ db }: Context): Promise<CopyState> {
  return { ...FIRST_STATE, ...(await db.self_backup.findOne({ _id })) };
}

/** Asks for a copy of the database soon. Never fails: the change has happened, and the daily copy will hold it. */
export async function noteChange({ db, log }: Context): Promise<void> {
  // A duplicate means that another change has just been noted, later than ours was made.
  await unlessDuplicate(db.self_backup.updateOne({ _id }, { $inc: { changes: 1 } }, { upsert: true })).catch(
    (error: unknown) => log.warn({ err: error }, 'A change will wait for the daily copy of the database'),
  );
}
