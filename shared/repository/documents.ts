import { createRequire } from 'node:module';
import type * as Zstd from 'zstd-napi';
import { hasCode, messageOf } from '../coded-error.js';
import { errors } from '../errors.js';
import { MIB } from '../sizes.js';
import { idOf, keyOf, shortId, type Id } from './layout.js';
import type { Repository } from './repository.js';
import { decompressAtMost } from './zstd.js';

// Indexes, snapshots and locks are JSON documents, each encrypted as a file of its own.

const zstd = createRequire(import.meta.url)('zstd-napi') as typeof Zstd;

export type DocumentKind = 'index' | 'snapshots' | 'locks';

export interface SealedDocument {
  id: Id;
  sealed: Buffer;
}

const COMPRESSED_MARK = 2;
/** An index is mostly hashes, in which a harder search finds only matches that cost more than they save. */
const COMPRESSION = { compressionLevel: 1 };
const NAMES: Record<DocumentKind, string> = { index: 'Index', snapshots: 'Snapshot', locks: 'Lock' };
/** Old versions of restic could put a whole index in one file. No longer text can be parsed. */
const MAX_BYTES: Record<DocumentKind, number> = { index: 512 * MIB, snapshots: 256 * MIB, locks: MIB };

/** How many documents are read from storage at once. The AWS SDK keeps 50 connections. */
export const DOCUMENT_READS = 48;

export function sealDocument(repository: Repository, document: unknown): SealedDocument {
  const json = Buffer.from(JSON.stringify(document));
  const plain =
    repository.version === 1
      ? json
      : Buffer.concat([Buffer.of(COMPRESSED_MARK), zstd.compress(json, COMPRESSION)]);
  const sealed = repository.cipher.encrypt(plain);
  if (!unseal(repository, sealed, json.length).equals(json)) throw errors.memory_fault();
  return { id: idOf(sealed), sealed };
}

/** A name is a hash, so a file that is already there is this very document. */
export async function storeDocument(
  repository: Repository,
  kind: DocumentKind,
  { id, sealed }: SealedDocument,
): Promise<void> {
  try {
    await repository.storage.create(keyOf(kind, id), sealed);
  } catch (error) {
    if (!hasCode(error, 'object_exists')) throw error;
  }
}

/** Whatever `parse` throws is reported as damage to the document. */
export async function readDocument<T>(
  repository: Repository,
  kind: DocumentKind,
  id: Id,
  parse: (json: unknown) => T,
): Promise<T> {
  const sealed = await readSealed(repository, kind, id);
  try {
    return parse(JSON.parse(unseal(repository, sealed, MAX_BYTES[kind]).toString()));
  } catch (error) {
    throw damaged(kind, id, messageOf(error));
  }
}

/** A document as it is stored, proven to be the one that its name says. */
export async function readSealed(repository: Repository, kind: DocumentKind, id: Id): Promise<Buffer> {
  const cache = kind === 'locks' ? undefined : repository.cache;
  const sealed = await (cache ? cache.read(kind, id) : repository.storage.read(keyOf(kind, id)));
  if (idOf(sealed) !== id) throw damaged(kind, id, 'its content does not match its name');
  return sealed;
}

function damaged(kind: DocumentKind, id: Id, cause: string): Error {
  return errors.data_damaged(`${NAMES[kind]} ${shortId(id)}`, cause);
}

function unseal(repository: Repository, sealed: Buffer, most: number): Buffer {
  const plain = repository.cipher.decrypt(sealed);
  if (!plain) throw new Error('it fails authentication');
  return plain[0] === COMPRESSED_MARK ? decompressAtMost(plain.subarray(1), most) : plain;
}
