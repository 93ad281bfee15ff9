import { CONFIG_KEY } from '../../shared/repository/layout.js';
import type { Context } from '../context.js';
import { errors } from '../errors.js';
import { reconsider } from './record.js';
import { lockStatusOf } from './status.js';

/** Has everything in these devices' repositories deleted as its lock ends. Gives when the last byte will go, if there is any. */
export async function orderPurge(context: Context, deviceIds: string[]): Promise<Date | undefined> {
  const notYet = { _id: { $in: deviceIds }, purging: { $exists: false } };
  await reconsider(context, notYet, { $set: { purging: true, prune_asked: true }, $inc: { generation: 1 } });
  let last: Date | undefined;
  for (const id of deviceIds) {
    const end = (await lockStatusOf(context, id))?.lastDeletionAt;
    if (end && (!last || end > last)) last = end;
  }
  return last;
}

/** Possible for as long as the repository is whole, which is until the first of its kept objects is due. */
export async function cancelPurge(context: Context, device_id: string): Promise<void> {
  const { db } = context;
  for (;;) {
    const record = await db.repositories.findOne({ _id: device_id, purging: true });
    if (!record) return;
    const { ledger_id, prune_asked } = record;
    const config =
      ledger_id === null ? null : await db.ledgers.findOne({ device_id, ledger_id, keys: CONFIG_KEY });
    const isWhole = prune_asked || config?.deleting === false;
    // Only an unchanged record shows that the ledger was not replaced while we read it.
    const unchanged = { _id: device_id, ledger_id };
    if (isWhole)
      await reconsider(context, unchanged, { $unset: { purging: true }, $set: { prune_asked: true } });
    else if (await db.repositories.findOne(unchanged)) throw errors.purge_under_way();
  }
}
