import { messageOf } from '../coded-error.js';
import { errors } from '../errors.js';
import { MIB } from '../sizes.js';
import { CIPHER_OVERHEAD, freshBuffer, type Allocate, type Cipher } from './cipher.js';
import { idOf, MAX_DATA_BLOB_BYTES, MAX_TREE_BYTES, shortId, type Id } from './layout.js';
import { decompress } from './zstd.js';

export type BlobType = 'data' | 'tree';

/** A blob's place in its pack. */
export interface PackedBlob {
  id: Id;
  type: BlobType;
  offset: number;
  /** As stored: compressed and encrypted. */
  length: number;
  /** Zero for a blob that is not compressed. */
  uncompressedLength: number;
}

/** A blob as it came from storage, ready to be opened on any thread. */
export interface SealedBlob {
  id: Id;
  bytes: Uint8Array;
  uncompressedLength: number;
}

export function plainLength(blob: Pick<PackedBlob, 'length' | 'uncompressedLength'>): number {
  return blob.uncompressedLength || blob.length - CIPHER_OVERHEAD;
}

export function hasPlausibleSize(blob: PackedBlob): boolean {
  const limit = blob.type === 'tree' ? MAX_TREE_BYTES : MAX_DATA_BLOB_BYTES;
  return blob.length >= CIPHER_OVERHEAD && plainLength(blob) <= limit && blob.length <= 2 * limit;
}

const compressedSpace = reusableBuffer(8 * MIB);

/** Decrypts and decompresses. Only `openBlob` also proves that the result is the blob asked for. */
export function decodeBlob(cipher: Cipher, blob: SealedBlob, allocate: Allocate): Buffer {
  const decrypted = cipher.decrypt(blob.bytes, blob.uncompressedLength === 0 ? allocate : compressedSpace);
  if (!decrypted) throw new Error('it fails authentication');
  return blob.uncompressedLength === 0 ? decrypted : decompress(decrypted, allocate(blob.uncompressedLength));
}

export function openBlob(cipher: Cipher, blob: SealedBlob, allocate: Allocate = freshBuffer): Buffer {
  try {
    const plain = decodeBlob(cipher, blob, allocate);
    if (idOf(plain) !== blob.id) throw new Error('its content does not match its id');
    return plain;
  } catch (error) {
    throw errors.data_damaged(`Blob ${shortId(blob.id)}`, messageOf(error));
  }
}

/** Hands out the same memory each time, for results that are used at once. Rare large ones get their own. */
export function reusableBuffer(capacity: number): Allocate {
  const buffer = Buffer.allocUnsafeSlow(capacity);
  return (length) => (length <= capacity ? buffer.subarray(0, length) : Buffer.allocUnsafeSlow(length));
}
