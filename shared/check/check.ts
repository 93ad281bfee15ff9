import { displayPath } from '../filesystem/byte-path.js';
import { BlobReader } from '../repository/blob-reader.js';
import { damagedIndexes, takeInventory, type Inventory } from '../repository/inventory.js';
import { shortId, type Id } from '../repository/layout.js';
import type { Pack } from '../repository/pack.js';
import type { Repository } from '../repository/repository.js';
import { listSnapshots } from '../repository/snapshots.js';
import { readPacks } from './read-packs.js';
import { TreeAudit } from './tree-audit.js';

export interface CheckOptions {
  readData?: boolean;
  signal?: AbortSignal;
  onProgress?: (progress: { bytes: number; bytesTotal: number }) => void;
}

export interface DamagedSnapshot {
  id: Id;
  /** How many files and folders it cannot give back. */
  count: number;
  /** The first of them. */
  paths: string[];
}

export interface CheckResult {
  ok: boolean;
  snapshots: number;
  packs: number;
  bytesRead: number;
  problems: string[];
  damaged: DamagedSnapshot[];
  /** Untidy, but no threat to any snapshot. */
  notes: string[];
  /** The packs that were read and found damaged. */
  unsoundPacks: Id[];
}

export const PATHS_PER_SNAPSHOT = 100;

/** Proves that every snapshot can be restored, or says which files of which snapshots cannot. */
export async function check(
  repository: Repository,
  { readData, signal, onProgress }: CheckOptions = {},
): Promise<CheckResult> {
  // The point is to look at storage, not at our copies of it.
  const uncached: Repository = { ...repository, cache: undefined };
  const problems: string[] = [];
  const snapshots = await listSnapshots(uncached, (message) => problems.push(message));

  const inventory = await takeInventory(uncached, { keepHeaders: readData });
  problems.push(...damagedIndexes(inventory));
  for (const [id, how] of inventory.lostPacks) problems.push(describeLoss(id, how));

  const packs = readData ? [...inventory.indexed, ...inventory.unindexed] : [];
  const bytesTotal = packs.reduce((sum, pack) => sum + pack.size, 0);
  let bytes = 0;
  const onRead = (pack: Pack): void => onProgress?.({ bytes: (bytes += pack.size), bytesTotal });
  const findings = readData ? await readPacks(uncached, packs, { signal, onRead }) : undefined;
  for (const fault of findings?.faults.values() ?? []) problems.push(fault);

  const audit = new TreeAudit(
    new BlobReader(uncached, inventory),
    (copy) => !findings?.badBlobs.get(copy.pack)?.has(copy.id),
  );
  const damaged: DamagedSnapshot[] = [];
  for (const { id, tree } of snapshots) {
    signal?.throwIfAborted();
    const count = (await audit.totals(tree)).damaged;
    if (count > 0)
      damaged.push({
        id,
        count,
        paths: (await audit.damagedPaths(tree, PATHS_PER_SNAPSHOT)).map(displayPath),
      });
  }

  return {
    ok: problems.length === 0 && damaged.length === 0,
    snapshots: snapshots.length,
    packs: inventory.packSizes.size,
    bytesRead: bytesTotal,
    problems: problems.sort(),
    damaged,
    notes: notesOn(inventory),
    unsoundPacks: [...(findings?.faults.keys() ?? [])],
  };
}

export function describeLoss(pack: Id, how: 'missing' | 'resized'): string {
  return `Pack ${shortId(pack)} ${how === 'missing' ? 'is missing from storage' : 'has the wrong size'}.`;
}

function notesOn({ unindexed, strays }: Inventory): string[] {
  const notes = strays.map((id) => `Pack ${shortId(id)} is in no index and cannot be read.`);
  if (unindexed.length > 0) {
    notes.push(
      `No index lists ${unindexed.length} of the packs, as after an interrupted backup. The next backup takes them in.`,
    );
  }
  return notes;
}
