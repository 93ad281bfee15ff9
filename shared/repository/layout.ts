import { hash } from 'node:crypto';
import { GIB, MIB } from '../sizes.js';
import type { Storage } from '../storage/storage.js';

/** The SHA-256 of a file or blob, in lower-case hex. */
export type Id = string;

/** A repository's folders. Packs are in `data`. `unsound` is our own, and restic passes over it. */
export type FileKind = 'data' | 'index' | 'keys' | 'locks' | 'snapshots' | 'unsound';

export const CONFIG_KEY = 'config';

// What a repository may hold. Readers refuse more, since an agent's packs are untrusted input.
export const MAX_PACK_BYTES = 512 * MIB;
export const MAX_DATA_BLOB_BYTES = 64 * MIB;
/** About three million entries in one folder. */
export const MAX_TREE_BYTES = GIB;
export const MAX_FILE_BYTES = 5 * 1024 * GIB;
export const MAX_DEPTH = 16_384;

const ID_FORM = /^[0-9a-f]{64}$/;

export function isId(value: unknown): value is Id {
  return typeof value === 'string' && ID_FORM.test(value);
}

export function idOf(bytes: Uint8Array): Id {
  return hash('sha256', bytes, 'hex');
}

export function shortId(id: Id): string {
  return id.slice(0, 8);
}

export function keyOf(kind: FileKind, id: Id): string {
  return kind === 'data' ? `data/${id.slice(0, 2)}/${id}` : `${kind}/${id}`;
}

export function isPackKey(key: string): boolean {
  const id = key.slice(-64);
  return isId(id) && key === keyOf('data', id);
}

/** The size of each file of a kind. Anything else in its folder is not ours, and is passed over. */
export async function listFiles(storage: Storage, kind: FileKind): Promise<Map<Id, number>> {
  const sizes = new Map<Id, number>();
  for await (const { key, size } of storage.list(`${kind}/`)) {
    const id = key.slice(-64);
    if (isId(id) && key === keyOf(kind, id)) sizes.set(id, size);
  }
  return sizes;
}
