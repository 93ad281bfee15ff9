import { PATHS_PER_SNAPSHOT } from '../../shared/check/check.js';
import { TreeAudit } from '../../shared/check/tree-audit.js';
import { displayPath } from '../../shared/filesystem/byte-path.js';
import type { BlobType } from '../../shared/repository/blob.js';
import type { Id } from '../../shared/repository/layout.js';
import type { Reliance } from './faults.js';
import type { Soundness } from './soundness.js';
import type { SnapshotDamage } from './state.js';

/** A device chooses its paths, and all of a snapshot's must fit in one record. */
const MAX_PATH_LENGTH = 4096;

/** A snapshot of the catalogue. */
export interface Listed {
  id: Id;
  tree: Id;
  /** The newest of a source, and so the subject of drills. */
  newest: boolean;
  /** An admin has given it up, so its damage is no longer the device's. */
  forgotten: boolean;
}

/** Works out which files of which snapshots are lost, given all that `reader` knows to be damaged. */
export async function findHits(
  reader: Soundness,
  snapshots: Listed[],
): Promise<{ hits: Map<Id, SnapshotDamage>; reliance: Reliance }> {
  const { index, lostPacks, unindexed } = reader.inventory;
  const doubtful = new Set([...lostPacks.keys(), ...unindexed.map(({ id }) => id)]);
  for (const [id, fault] of reader.verdicts) if (fault !== null) doubtful.add(id);
  const relied = new Set<Id>();
  const onNeeded = (type: BlobType, id: Id): void => {
    const packs = index.locate(type, id).map(({ pack }) => pack);
    if (packs.every((pack) => doubtful.has(pack))) for (const pack of packs) relied.add(pack);
  };
  const audit = new TreeAudit(reader, reader.isSound, doubtful.size > 0 ? onNeeded : undefined);

  const hits = new Map<Id, SnapshotDamage>();
  async function auditAll(some: Listed[]): Promise<void> {
    for (const { id, tree } of reader.readingAhead(some, ({ tree }) => tree)) {
      const count = (await audit.totals(tree)).damaged;
      if (count === 0) continue;
      const paths = await audit.damagedPaths(tree, PATHS_PER_SNAPSHOT);
      const shown = paths.map((path) => displayPath(path).slice(0, MAX_PATH_LENGTH));
      hits.set(id, { whole: false, count, paths: shown });
    }
  }
  await auditAll(snapshots.filter(({ newest }) => newest));
  // What only older snapshots need of a damaged pack has just been read, and prune will move it.
  const packs = new Set(relied);
  await auditAll(snapshots.filter(({ newest, forgotten }) => !newest && !forgotten));
  for (const { id } of unindexed) if (relied.has(id)) packs.add(id);
  const reliance = { filesLost: hits.size > 0, packs };
  await auditAll(snapshots.filter(({ forgotten }) => forgotten));
  return { hits, reliance };
}
