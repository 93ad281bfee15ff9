import type { Id } from '../../shared/repository/layout.js';
import type { Context } from '../context.js';
import type { Listed } from './hits.js';
import type { SnapshotDamage } from './state.js';

/** A device's snapshots. Sources that it no longer has are drilled only if it has no others. */
export async function readCatalog(
  { db }: Context,
  device_id: string,
): Promise<{ snapshots: Listed[]; anyHit: boolean }> {
  const projection = { snapshot_id: 1, tree: 1, 'source.name': 1, time: 1, forgotten: 1, 'damage.whole': 1 };
  const [device, catalog] = await Promise.all([
    db.devices.findOne({ _id: device_id }, { projection: { 'sources.name': 1 } }),
    db.snapshots.find({ device_id }, { projection, sort: { _id: 1 } }).toArray(),
  ]);
  catalog.sort((a, b) => a.time.getTime() - b.time.getTime());
  const newestOf = new Map(
    catalog.flatMap(({ source, snapshot_id, forgotten }) => (forgotten ? [] : [[source.name, snapshot_id]])),
  );
  const inUse = device?.sources.flatMap(({ name }) => newestOf.get(name) ?? []) ?? [];
  const newest = new Set(inUse.length > 0 ? inUse : newestOf.values());
  return {
    snapshots: catalog.map(({ snapshot_id: id, tree, forgotten = false }) => ({
      id,
      tree,
      forgotten,
      newest: newest.has(id),
    })),
    anyHit: catalog.some(({ damage }) => damage),
  };
}

/** Shows these hits on their snapshots, and clears all others. */
export async function publishHits(
  { db }: Context,
  device_id: string,
  hits: Map<Id, SnapshotDamage>,
): Promise<void> {
  const changes = db.snapshots.initializeUnorderedBulkOp();
  for (const [snapshot_id, damage] of hits)
    changes.find({ device_id, snapshot_id }).updateOne({ $set: { damage } });
  changes
    .find({ device_id, damage: { $exists: true }, snapshot_id: { $nin: [...hits.keys()] } })
    .update({ $unset: { damage: true } });
  await changes.execute();
}
