import type { StoredObject } from '../storage/storage.js';
import { hasPlausibleSize, type BlobType, type PackedBlob } from './blob.js';
import { readDocument, sealDocument, storeDocument } from './documents.js';
import { MIN_MEMO_FILE_BYTES, rememberIndex } from './index-memo.js';
import { isId, keyOf, type Id } from './layout.js';
import { blobsIn, type Pack } from './pack.js';
import type { Repository } from './repository.js';

export interface IndexedPack {
  id: Id;
  blobs: PackedBlob[];
}

interface StoredPack {
  id: Id;
  blobs: { id: Id; type: BlobType; offset: number; length: number; uncompressed_length?: number }[];
}

/** Keeps a file's JSON under the format's 8 MiB. */
const BLOBS_PER_FILE = 25_000;

/** Adds packs, which must already be in storage, to the repository's index. Gives the new files. */
export async function writeIndex(repository: Repository, packs: Pack[]): Promise<StoredObject[]> {
  const written: StoredObject[] = [];
  let waiting: StoredPack[] = [];
  let blobCount = 0;
  for (const [position, pack] of packs.entries()) {
    const blobs = blobsIn(pack).map(({ id, type, offset, length, uncompressedLength }) => ({
      id,
      type,
      offset,
      length,
      uncompressed_length: uncompressedLength || undefined,
    }));
    waiting.push({ id: pack.id, blobs });
    blobCount += blobs.length;
    if (blobCount < BLOBS_PER_FILE && position < packs.length - 1) continue;

    const document = sealDocument(repository, { packs: waiting });
    const size = document.sealed.length;
    const listed = packs.slice(position + 1 - waiting.length, position + 1);
    await Promise.all([
      storeDocument(repository, 'index', document),
      size >= MIN_MEMO_FILE_BYTES && rememberIndex(repository, document.id, listed),
    ]);
    written.push({ key: keyOf('index', document.id), size });
    waiting = [];
    blobCount = 0;
  }
  return written;
}

export function readIndexFile(repository: Repository, id: Id): Promise<IndexedPack[]> {
  return readDocument(repository, 'index', id, (json) =>
    ((json as { packs: StoredPack[] | null }).packs ?? []).map(parsePack),
  );
}

function parsePack(pack: StoredPack): IndexedPack {
  const blobs = pack.blobs.map(({ id, type, offset, length, uncompressed_length }) => ({
    id,
    type,
    offset,
    length,
    uncompressedLength: uncompressed_length ?? 0,
  }));
  if (!isId(pack.id) || !blobs.every(isWellFormed)) {
    throw new Error('it has a malformed entry');
  }
  return { id: pack.id, blobs };
}

function isWellFormed(blob: PackedBlob): boolean {
  const { id, type, offset, length, uncompressedLength } = blob;
  const fitsAWord = isWord(offset) && isWord(length) && isWord(uncompressedLength);
  return isId(id) && (type === 'data' || type === 'tree') && fitsAWord && hasPlausibleSize(blob);
}

function isWord(value: unknown): boolean {
  return typeof value === 'number' && value >>> 0 === value;
}
