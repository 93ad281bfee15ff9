import pLimit from 'p-limit';
import { messageOf } from '../coded-error.js';
import { errors } from '../errors.js';
import { BlobIndex } from './blob-index.js';
import { confirmDamage } from './damage.js';
import { DOCUMENT_READS } from './documents.js';
import { readIndexFile, type IndexedPack } from './index-files.js';
import { keyOf, listFiles, shortId, type Id } from './layout.js';
import { blobsIn, encodeHeader, packSize, readPack, type Pack } from './pack.js';
import type { Repository } from './repository.js';

/** What storage really holds: the index files, held against a listing of the packs. */
export interface Inventory {
  /** Only blobs that are there, so nothing is ever deduplicated against a pack that has gone. */
  index: BlobIndex;
  packSizes: Map<Id, number>;
  /** Packs that no index lists, as an interrupted run leaves. Their blobs are in `index`. */
  unindexed: Pack[];
  /** Packs that no index lists and that cannot be read. */
  strays: Id[];
  /** Indexed packs that are missing or have the wrong size. */
  lostPacks: Map<Id, 'missing' | 'resized'>;
  /** The packs that each index file lists, or why it cannot be read. */
  indexFiles: Map<Id, Id[] | string>;
  /** With `keepHeaders`: the indexed packs that are whole. */
  indexed: Pack[];
}

export interface InventoryOptions {
  /** For reading: also offer the blobs that lie within what is left of a resized pack. */
  salvage?: boolean;
  /** Leave unindexed packs alone, because the run that wrote them may still be going. */
  indexedOnly?: boolean;
  keepHeaders?: boolean;
}

/** Large index files are parsed one at a time anyway; more reads in flight would only hold memory. */
const INDEX_READS = 8;

/** Read the snapshots first: a snapshot that is written afterwards may need packs that this misses. */
export async function takeInventory(
  repository: Repository,
  options: InventoryOptions = {},
): Promise<Inventory> {
  const { storage, cache } = repository;
  // In this order, since a pack is stored before its index.
  const indexFiles = await listFiles(storage, 'index');
  const packSizes = await listFiles(storage, 'data');
  const inventory: Inventory = {
    index: new BlobIndex(),
    packSizes,
    unindexed: [],
    strays: [],
    lostPacks: new Map(),
    indexFiles: new Map(),
    indexed: [],
  };

  const indexed = new Set<Id>();
  await pLimit(INDEX_READS).map(indexFiles.keys(), async (id) => {
    try {
      const packs = await readIndexFile(repository, id);
      inventory.indexFiles.set(
        id,
        packs.map((pack) => pack.id),
      );
      for (const pack of packs) {
        if (indexed.has(pack.id)) continue;
        if (addIndexedPack(inventory, pack, options)) indexed.add(pack.id);
      }
    } catch (error) {
      await confirmDamage(repository, error);
      inventory.indexFiles.set(id, messageOf(error));
    }
  });
  for (const id of indexed) inventory.lostPacks.delete(id);

  if (!options.indexedOnly) {
    const unindexed = [...packSizes].filter(([id]) => !indexed.has(id));
    await pLimit(DOCUMENT_READS).map(unindexed, ([id, size]) =>
      addUnindexedPack(repository, inventory, id, size, options),
    );
  }
  await Promise.all([cache?.keepOnly('index', indexFiles), cache?.keepOnly('data', packSizes)]);
  return inventory;
}

export function damagedIndexes({ indexFiles }: Inventory): string[] {
  return [...indexFiles.values()].filter((listed) => typeof listed === 'string');
}

/** Returns whether the pack is in storage just as the index describes it. */
function addIndexedPack(inventory: Inventory, pack: IndexedPack, options: InventoryOptions): boolean {
  const size = inventory.packSizes.get(pack.id);
  const whole = size === packSize(pack.blobs);
  if (whole && options.keepHeaders) {
    const header = encodeHeader(pack.blobs.toSorted((a, b) => a.offset - b.offset));
    inventory.indexed.push({ id: pack.id, size, header });
  }
  if (!whole) inventory.lostPacks.set(pack.id, size === undefined ? 'missing' : 'resized');
  if (size !== undefined && (whole || options.salvage)) {
    for (const blob of pack.blobs) {
      if (blob.offset + blob.length <= size) inventory.index.add(pack.id, blob);
    }
  }
  return whole;
}

async function addUnindexedPack(
  repository: Repository,
  inventory: Inventory,
  id: Id,
  size: number,
  options: InventoryOptions,
): Promise<void> {
  try {
    const pack = await readPack(repository.cipher, id, size, (range) =>
      repository.storage.read(keyOf('data', id), range),
    );
    const blobs = blobsIn(pack);
    // Version 2 forbids it, and indexing one would spoil the repository for restic.
    if (repository.version > 1 && blobs.some((blob) => blob.type !== blobs[0]!.type)) {
      throw errors.data_damaged(`Pack ${shortId(id)}`, 'it mixes trees and data');
    }
    for (const blob of blobs) inventory.index.add(id, blob);
    // Early restic versions spread one pack's entries over several index files. Its header settles it.
    if (!inventory.lostPacks.delete(id)) inventory.unindexed.push(pack);
    else if (options.keepHeaders) inventory.indexed.push(pack);
  } catch (error) {
    await confirmDamage(repository, error);
    if (!inventory.lostPacks.has(id)) inventory.strays.push(id);
  }
}
