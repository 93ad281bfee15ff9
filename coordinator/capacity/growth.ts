import type { Document } from 'mongodb';
import type { Scope } from '../access/principal.js';
import type { Context } from '../context.js';
import type { Transfers } from './trend.js';

export interface DeviceGrowth {
  device_id: string;
  tenant_id: string;
  snapshots: number;
  bytes_stored: number;
  first_snapshot_bytes: number;
}

export interface FolderTotal {
  source: string;
  path: string;
  bytes_stored: number;
}

const STORED = '$commits.figures.bytesStored';

/** One document per stored snapshot. They come from jobs, which outlive the snapshots that retention drops. */
function commitsSince(jobs: Document, since: Date): Document[] {
  const recent = { 'commits.stored': true, 'commits.time': { $gte: since } };
  return [{ $match: { ...jobs, ...recent } }, { $unwind: '$commits' }, { $match: recent }];
}

/** Per device. */
export function transfersSince({ db }: Context, scope: Scope, since: Date): Promise<Transfers[]> {
  const totals = {
    _id: '$device_id',
    tenant_id: { $first: '$tenant_id' },
    bytes_transferred: { $sum: '$commits.figures.bytesTransferred' },
    bytes_stored: { $sum: STORED },
    from: { $min: '$commits.previous_time' },
    to: { $max: '$commits.time' },
  };
  const notFirst = { 'commits.previous_time': { $ne: null } };
  return db.jobs
    .aggregate<Transfers>([...commitsSince(scope, since), { $match: notFirst }, { $group: totals }])
    .toArray();
}

/** What all devices added, and the `limit` that added most. */
export async function growthByDevice(
  { db }: Context,
  jobs: Scope & { device_id?: string },
  since: Date,
  limit: number,
): Promise<{ bytes_stored: number; devices: DeviceGrowth[] }> {
  const totals = {
    _id: '$device_id',
    tenant_id: { $first: '$tenant_id' },
    snapshots: { $sum: 1 },
    bytes_stored: { $sum: STORED },
    first_snapshot_bytes: { $sum: { $cond: ['$commits.previous_time', 0, STORED] } },
  };
  const devices = [
    { $sort: { bytes_stored: -1, _id: 1 } },
    { $limit: limit },
    { $set: { device_id: '$_id' } },
  ];
  const all = [{ $group: { _id: null, bytes: { $sum: '$bytes_stored' } } }];
  const found = await db.jobs
    .aggregate<{ all: { bytes: number }[]; devices: DeviceGrowth[] }>([
      ...commitsSince(jobs, since),
      { $group: totals },
      { $facet: { all, devices } },
    ])
    .next();
  return { bytes_stored: found?.all[0]?.bytes ?? 0, devices: found?.devices ?? [] };
}

/** The folders that one device's runs named, summed, largest first. */
export function growthByFolder(
  { db }: Context,
  device_id: string,
  since: Date,
  limit: number,
): Promise<FolderTotal[]> {
  const folder = { source: '$commits.source', path: '$commits.growth.folders.path' };
  return db.jobs
    .aggregate<FolderTotal>([
      ...commitsSince({ device_id }, since),
      { $unwind: '$commits.growth.folders' },
      { $group: { _id: folder, bytes_stored: { $sum: '$commits.growth.folders.bytes' } } },
      { $sort: { bytes_stored: -1, _id: 1 } },
      { $limit: limit },
      { $set: { source: '$_id.source', path: '$_id.path' } },
    ])
    .toArray();
}
