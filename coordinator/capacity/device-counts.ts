import { isDeepStrictEqual } from 'node:util';
import type { Context } from '../context.js';
import { batchesOf } from '../database/batches.js';
import type { RepositoryRecord } from '../maintenance/record.js';
import { prefixOf } from '../repositories/managed.js';
import { NOTHING } from '../storage/device-quota.js';
import type { Census } from './census.js';

const WRITES_AT_ONCE = 1000;

type Standing = Pick<RepositoryRecord, '_id' | 'tenant_id' | 'device_id' | 'signed' | 'counted'>;

/** To be read as a walk begins: what is signed later may be missing from its count. */
export function deviceStandings({ db }: Context): Promise<Standing[]> {
  const projection = { tenant_id: 1, device_id: 1, signed: 1, counted: 1 };
  return db.repositories.find({}, { projection }).toArray();
}

/** Records what a walk found of each device, which its quota then starts from. */
export async function publishDeviceCounts(
  { db }: Context,
  standings: Standing[],
  census: Census,
): Promise<void> {
  for (const batch of batchesOf(standings, WRITES_AT_ONCE)) {
    const writes = batch.flatMap((record) => {
      const { bytes, objects } = census.repositories.get(prefixOf(record)) ?? NOTHING;
      const counted = { found: { bytes, objects }, signed: record.signed ?? NOTHING };
      if (isDeepStrictEqual(counted, record.counted)) return [];
      return { updateOne: { filter: { _id: record._id }, update: { $set: { counted } } } };
    });
    if (writes.length > 0) await db.repositories.bulkWrite(writes, { ordered: false });
  }
}
