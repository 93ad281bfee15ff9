import { errors } from '../errors.js';
import { KIB, MIB } from '../sizes.js';
import type { ByteRange } from '../storage/storage.js';
import { hasPlausibleSize, type BlobType, type PackedBlob } from './blob.js';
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
/** One read of this much usually holds the whole header. A resumed run makes one for each pack that it takes over. */
const likelyTailBytes = (size: number): number => 8 * KIB + Math.floor(size / 512);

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

/** Steps through a header without making an object or a string for each blob, as there can be millions. */
export class HeaderCursor implements PackedBlob {
  type: BlobType = 'data';
  offset = 0;
  length = 0;
  uncompressedLength = 0;
  /** Where the current entry lies in the header. */
  start = 0;
  end = 0;

  constructor(private readonly header: Buffer) {}

  get id(): Id {
    return this.header.toString('hex', this.end - ID_BYTES, this.end);
  }

  copyId(into: Uint8Array): void {
    const from = this.end - ID_BYTES;
    for (let byte = 0; byte < ID_BYTES; byte++) into[byte] = this.header[from + byte]!;
  }

  /** False at the header's end, and before an entry that is malformed. */
  next(): boolean {
    const { header, end: start } = this;
    if (start === header.length) return false;
    const flags = header[start]!;
    const compressed = (flags & COMPRESSED_FLAG) !== 0;
    const end = start + 1 + (compressed ? 2 : 1) * LENGTH_BYTES + ID_BYTES;
    if (flags > (TREE_FLAG | COMPRESSED_FLAG) || end > header.length) return false;
    this.type = flags & TREE_FLAG ? 'tree' : 'data';
    this.offset += this.length;
    this.length = header.readUInt32LE(start + 1);
    this.uncompressedLength = compressed ? header.readUInt32LE(start + 1 + LENGTH_BYTES) : 0;
    this.start = start;
    this.end = end;
    return true;
  }
}

/** Throws unless the header accounts for every byte of the pack. */
export function blobsIn({ id, size, header }: Pack): PackedBlob[] {
  const blobs: PackedBlob[] = [];
  const entry = new HeaderCursor(header);
  while (entry.next()) {
    if (!hasPlausibleSize(entry)) throw damaged(id, 'it lists a blob of impossible size');
    const { type, offset, length, uncompressedLength } = entry;
    blobs.push({ id: entry.id, type, offset, length, uncompressedLength });
  }
  if (entry.end < header.length) throw damaged(id, 'its header is malformed');
  if (blobs.length === 0 || packSize(blobs) !== size) throw damaged(id, 'its header does not match its size');
  return blobs;
}

export async function readPack(cipher: Cipher, id: Id, size: number, read: ByteReader): Promise<Pack> {
  if (size < PACK_OVERHEAD) throw damaged(id, 'it is too short');
  const readTail = (length: number): Promise<Buffer> => read({ offset: size - length, length });
  let tail = await readTail(Math.min(size, likelyTailBytes(size)));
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
