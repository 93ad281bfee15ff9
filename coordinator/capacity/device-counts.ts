import { isDeepStrictEqual } from 'node:util';
import type { Context } from '../context.js';
import { batchesOf } from '../database/batches.js';
import type { RepositoryRecord } from '../maintenance/record.js';
import { prefixOf } from '../repositories/managed.js';
import { NOTHING, usageOf } from '../storage/device-quota.js';
import type { Census } from './census.js';
import { addTo } from './listing.js';

const WRITES_AT_ONCE = 1000;

type Standing = Pick<RepositoryRecord, '_id' | 'tenant_id' | 'device_id' | 'signed' | 'counted'>;

/** To be read as a walk begins: what is signed later may be missing from its count. */
export function deviceStandings({ db }: Context): Promise<Standing[]> {
  const projection = { tenant_id: 1, device_id: 1, signed: 1, counted: 1 };
  return db.repositories.find({}, { projection }).toArray();
}

/** Counts each repository that could not be listed as its quota does: what was last found, and all signed since. */
export async function carryOverUnlisted({ db, log }: Context, census: Census): Promise<void> {
  for (const [prefix, problem] of census.unlisted) {
    const [tenant_id = '', _id = ''] = prefix.split('/');
    const record = await db.repositories.findOne({ _id, tenant_id });
    const usage = usageOf(record);
    log.warn({ prefix, problem }, 'A repository could not be listed, so its last count is carried over');
    census.repositories.set(prefix, usage);
    for (const count of [census.total, census.prefixes.get(tenant_id)!]) addTo(count, usage);
  }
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
