import { displayPath } from '../filesystem/byte-path.js';
import type { BlobLocation } from '../repository/blob-index.js';
import { BlobReader } from '../repository/blob-reader.js';
import { damagedIndexes, takeInventory, type Inventory } from '../repository/inventory.js';
import { shortId, type Id } from '../repository/layout.js';
import type { Pack } from '../repository/pack.js';
import type { Repository } from '../repository/repository.js';
import { listSnapshots, type Snapshot } from '../repository/snapshots.js';
import { readPacks } from './read-packs.js';
import { TreeAudit } from './tree-audit.js';
import { withVerifiers, type Verifiers } from './verifiers.js';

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
export function check(repository: Repository, options: CheckOptions = {}): Promise<CheckResult> {
  if (!options.readData) return checkWith(undefined, repository, options);
  return withVerifiers(repository, (verifiers) => checkWith(verifiers, repository, options));
}

async function checkWith(
  verifiers: Verifiers | undefined,
  repository: Repository,
  { readData, signal, onProgress }: CheckOptions,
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
  const reader = new BlobReader(uncached, inventory);
  // The trees are walked while the threads read. Only if those find damage are they walked again.
  const reading = readPacks(uncached, packs, { signal, onRead, verifiers });
  const walking = findDamaged(reader, snapshots, signal);
  await Promise.allSettled([reading, walking]);
  const [{ faults, badBlobs }, ifAllIsSound] = await Promise.all([reading, walking]);
  for (const fault of faults.values()) problems.push(fault);
  const isSound = (copy: BlobLocation): boolean => !badBlobs.get(copy.pack)?.has(copy.id);
  const damaged = badBlobs.size === 0 ? ifAllIsSound : await findDamaged(reader, snapshots, signal, isSound);

  return {
    ok: problems.length === 0 && damaged.length === 0,
    snapshots: snapshots.length,
    packs: inventory.packSizes.size,
    bytesRead: bytesTotal,
    problems: problems.sort(),
    damaged,
    notes: notesOn(inventory),
    unsoundPacks: [...faults.keys()],
  };
}

async function findDamaged(
  reader: BlobReader,
  snapshots: Snapshot[],
  signal: AbortSignal | undefined,
  isSound?: (copy: BlobLocation) => boolean,
): Promise<DamagedSnapshot[]> {
  const audit = new TreeAudit(reader, isSound);
  const damaged: DamagedSnapshot[] = [];
  for (const { id, tree } of reader.readingAhead(snapshots, ({ tree }) => tree)) {
    signal?.throwIfAborted();
    const count = (await audit.totals(tree)).damaged;
    if (count === 0) continue;
    damaged.push({ id, count, paths: (await audit.damagedPaths(tree, PATHS_PER_SNAPSHOT)).map(displayPath) });
  }
  return damaged;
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
