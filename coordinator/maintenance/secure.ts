import { keyOf } from '../../shared/repository/layout.js';
import type { Context } from '../context.js';
import { errors } from '../errors.js';
import type { SnapshotRecord } from '../repositories/snapshots.js';
import { reconsider } from './record.js';

/** Call it once a snapshot's new reason to stay is recorded. If it returns, maintenance will honour that reason. */
export async function secureSnapshot(
  context: Context,
  { device_id, snapshot_id }: Pick<SnapshotRecord, 'device_id' | 'snapshot_id'>,
): Promise<void> {
  const { db } = context;
  await reconsider(context, { _id: device_id });
  // A ruling that came first has marked it in its ledger, and it leaves the catalogue before that mark goes.
  const { ledger_id } = (await db.repositories.findOne({ _id: device_id })) ?? {};
  const marked =
    ledger_id &&
    (await db.ledgers.findOne({
      device_id,
      ledger_id,
      deleting: true,
      keys: keyOf('snapshots', snapshot_id),
    }));
  if (marked || !(await db.snapshots.findOne({ device_id, snapshot_id })))
    throw errors.snapshot_being_deleted();
}
