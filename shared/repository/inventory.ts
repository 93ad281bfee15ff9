import pLimit from 'p-limit';
import { messageOf } from '../coded-error.js';
import { errors } from '../errors.js';
import { MIB } from '../sizes.js';
import { mapInGroup } from '../threads/task-group.js';
import type { PackedBlob } from './blob.js';
import { BlobIndex } from './blob-index.js';
import { confirmDamage } from './damage.js';
import { DOCUMENT_READS, readSealed } from './documents.js';
import { readIndexFile, type IndexedPack } from './index-files.js';
import { MIN_MEMO_FILE_BYTES, recallIndex, rememberIndex } from './index-memo.js';
import { keyOf, listFiles, MAX_PACK_BYTES, shortId, type Id } from './layout.js';
import { blobsIn, encodeHeader, packSize, readPack, type Pack } from './pack.js';
import { falseClaimIn } from './pack-claims.js';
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
const INDEX_BYTES_AT_ONCE = 8 * MIB;
const LEAST_INDEX_WEIGHT = Math.ceil(INDEX_BYTES_AT_ONCE / DOCUMENT_READS);

/** Read the snapshots first: a snapshot that is written afterwards may need packs that this misses. */
export async function takeInventory(
  repository: Repository,
  options: InventoryOptions = {},
): Promise<Inventory> {
  const { storage, cache, memos } = repository;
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
  async function addIndexFile([id, size]: [Id, number]): Promise<void> {
    try {
      const packs = await readIndexedPacks(repository, id, size, packSizes);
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
  }
  await mapInGroup([...indexFiles], INDEX_BYTES_AT_ONCE, addIndexFile, ([, size]) =>
    Math.max(size, LEAST_INDEX_WEIGHT),
  );
  for (const id of indexed) inventory.lostPacks.delete(id);

  if (!options.indexedOnly) {
    const unindexed = [...packSizes].filter(([id]) => !indexed.has(id));
    await pLimit(DOCUMENT_READS).map(unindexed, ([id, size]) =>
      addUnindexedPack(repository, inventory, id, size, options),
    );
  }
  await Promise.all([
    cache?.keepOnly('index', indexFiles),
    cache?.keepOnly('data', packSizes),
    memos?.keepOnly('indexes', indexFiles),
  ]);
  return inventory;
}

export function damagedIndexes({ indexFiles }: Inventory): string[] {
  return [...indexFiles.values()].filter((listed) => typeof listed === 'string');
}

/** An index file's packs: by their headers, if a memo has them and storage holds them all. */
async function readIndexedPacks(
  repository: Repository,
  id: Id,
  size: number,
  packSizes: Map<Id, number>,
): Promise<(Pack | IndexedPack)[]> {
  if (!repository.memos || size < MIN_MEMO_FILE_BYTES) return readIndexFile(repository, id);
  const recalled = await recallIndex(repository, id);
  if (recalled?.every((pack) => packSizes.get(pack.id) === pack.size)) {
    // The memo saves the parsing, but must not hide damage to the file.
    await readSealed(repository, 'index', id);
    return recalled;
  }
  const packs = await readIndexFile(repository, id);
  const withHeaders = packs.map(withHeader);
  if (!recalled && withHeaders.every((pack) => pack !== undefined))
    await rememberIndex(repository, id, withHeaders);
  return packs;
}

/** Undefined unless its blobs lie end to end, as a header would place them. */
function withHeader({ id, blobs }: IndexedPack): Pack | undefined {
  const inOrder = inPackOrder(blobs);
  let end = 0;
  for (const { offset, length } of inOrder) {
    if (offset !== end) return undefined;
    end += length;
  }
  const size = packSize(blobs);
  return size <= MAX_PACK_BYTES ? { id, size, header: encodeHeader(inOrder) } : undefined;
}

function inPackOrder(blobs: PackedBlob[]): PackedBlob[] {
  return blobs.toSorted((a, b) => a.offset - b.offset);
}

/** Returns whether the pack is in storage just as the index describes it. */
function addIndexedPack(inventory: Inventory, pack: Pack | IndexedPack, options: InventoryOptions): boolean {
  if ('header' in pack) {
    inventory.index.addPack(pack);
    if (options.keepHeaders) inventory.indexed.push(pack);
    return true;
  }
  const size = inventory.packSizes.get(pack.id);
  const whole = size === packSize(pack.blobs);
  if (whole && options.keepHeaders) {
    inventory.indexed.push({ id: pack.id, size, header: encodeHeader(inPackOrder(pack.blobs)) });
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
    const falseClaim = repository.managed && falseClaimIn(blobs, inventory.index);
    if (falseClaim) throw errors.data_damaged(`Pack ${shortId(id)}`, falseClaim);
    inventory.index.addPack(pack);
    // Early restic versions spread one pack's entries over several index files. Its header settles it.
    if (!inventory.lostPacks.delete(id)) inventory.unindexed.push(pack);
    else if (options.keepHeaders) inventory.indexed.push(pack);
  } catch (error) {
    await confirmDamage(repository, error);
    if (!inventory.lostPacks.has(id)) inventory.strays.push(id);
  }
}
