import { errors } from '../errors.js';
import { KIB, MIB } from '../sizes.js';
import type { ByteRange } from '../storage/storage.js';
import { hasPlausibleSize, type PackedBlob } from './blob.js';
import { CIPHER_OVERHEAD, type Cipher } from './cipher.js';
import { shortId, type Id } from './layout.js';

// A pack is its blobs, then an encrypted header that lists them, then that header's length.

/** A pack and its decrypted header, which is the most compact list of its blobs. */
export interface Pack {
  id: Id;
  size: number;
  header: Buffer;
}

const TREE_FLAG = 1;
const COMPRESSED_FLAG = 2;
const LENGTH_BYTES = 4;
const ID_BYTES = 32;
/** What a pack takes beyond its blobs and their header entries. */
export const PACK_OVERHEAD = CIPHER_OVERHEAD + LENGTH_BYTES;
const MAX_HEADER_BYTES = 16 * MIB;
/** One read of this much nearly always holds the whole header. */
const LIKELY_TAIL_BYTES = 256 * KIB;

export type HeaderEntry = Omit<PackedBlob, 'offset'>;
type ByteReader = (range: ByteRange) => Promise<Buffer>;

export function headerEntryBytes(blob: HeaderEntry): number {
  return 1 + LENGTH_BYTES + (blob.uncompressedLength > 0 ? LENGTH_BYTES : 0) + ID_BYTES;
}

export function packSize(blobs: HeaderEntry[]): number {
  return blobs.reduce((size, blob) => size + blob.length + headerEntryBytes(blob), PACK_OVERHEAD);
}

export function encodeHeader(blobs: HeaderEntry[]): Buffer {
  const header = Buffer.alloc(blobs.reduce((size, blob) => size + headerEntryBytes(blob), 0));
  let at = 0;
  for (const { id, type, length, uncompressedLength } of blobs) {
    at = header.writeUInt8(
      (type === 'tree' ? TREE_FLAG : 0) | (uncompressedLength > 0 ? COMPRESSED_FLAG : 0),
      at,
    );
    at = header.writeUInt32LE(length, at);
    if (uncompressedLength > 0) at = header.writeUInt32LE(uncompressedLength, at);
    at += header.write(id, at, 'hex');
  }
  return header;
}

/** What follows the blobs. */
export function sealHeader(cipher: Cipher, header: Buffer): Buffer {
  const tail = Buffer.allocUnsafe(header.length + PACK_OVERHEAD);
  const sealed = cipher.encrypt(header, (length) => tail.subarray(0, length));
  tail.writeUInt32LE(sealed.length, sealed.length);
  if (!cipher.decrypt(sealed)?.equals(header)) throw errors.memory_fault();
  return tail;
}

/** Throws unless the header accounts for every byte of the pack. */
export function blobsIn({ id, size, header }: Pack): PackedBlob[] {
  const blobs: PackedBlob[] = [];
  for (let at = 0, offset = 0; at < header.length;) {
    const flags = header[at]!;
    const compressed = (flags & COMPRESSED_FLAG) !== 0;
    const end = at + 1 + (compressed ? 2 : 1) * LENGTH_BYTES + ID_BYTES;
    if (flags > (TREE_FLAG | COMPRESSED_FLAG) || end > header.length)
      throw damaged(id, 'its header is malformed');
    const blob: PackedBlob = {
      id: header.toString('hex', end - ID_BYTES, end),
      type: flags & TREE_FLAG ? 'tree' : 'data',
      offset,
      length: header.readUInt32LE(at + 1),
      uncompressedLength: compressed ? header.readUInt32LE(at + 1 + LENGTH_BYTES) : 0,
    };
    if (!hasPlausibleSize(blob)) throw damaged(id, 'it lists a blob of impossible size');
    blobs.push(blob);
    offset += blob.length;
    at = end;
  }
  if (blobs.length === 0 || packSize(blobs) !== size) throw damaged(id, 'its header does not match its size');
  return blobs;
}

export async function readPack(cipher: Cipher, id: Id, size: number, read: ByteReader): Promise<Pack> {
  if (size < PACK_OVERHEAD) throw damaged(id, 'it is too short');
  const readTail = (length: number): Promise<Buffer> => read({ offset: size - length, length });
  let tail = await readTail(Math.min(size, LIKELY_TAIL_BYTES));
  const tailLength = tail.readUInt32LE(tail.length - LENGTH_BYTES) + LENGTH_BYTES;
  if (tailLength > Math.min(size, MAX_HEADER_BYTES + LENGTH_BYTES))
    throw damaged(id, 'its header has an impossible size');
  if (tailLength > tail.length) tail = await readTail(tailLength);
  const header = cipher.decrypt(tail.subarray(-tailLength, -LENGTH_BYTES));
  if (!header) throw damaged(id, 'its header fails authentication');
  return { id, size, header };
}

function damaged(id: Id, cause: string): Error {
  return errors.data_damaged(`Pack ${shortId(id)}`, cause);
}
