import { randomUUID } from 'node:crypto';
import { hasCode } from '../coded-error.js';
import { errors } from '../errors.js';
import { alignedBuffer } from '../filesystem/system.js';
import type { BlobType } from '../repository/blob.js';
import { BlobIndex } from '../repository/blob-index.js';
import type { Cipher } from '../repository/cipher.js';
import { idOf, keyOf, MAX_PACK_BYTES } from '../repository/layout.js';
import { sha256Aside } from '../repository/openssl.js';
import { encodeHeader, HeaderCursor, PACK_OVERHEAD, sealHeader, type Pack } from '../repository/pack.js';
import type { Repository } from '../repository/repository.js';
import { GIB, KIB, MIB } from '../sizes.js';
import { asBuffer, free, movable } from '../threads/memory.js';
import { TaskGroup } from '../threads/task-group.js';
import type { SealedBatch } from './sealer.js';

/** Tree packs are smaller because readers download them whole. */
export const TARGET_BYTES: Record<BlobType, number> = { data: 16 * MIB, tree: 4 * MIB };
/** From this size on a repository gets data packs twice as large, since each pack's lock costs requests. */
const LARGE_REPOSITORY_BYTES = 64 * GIB;
/** What a pack's last blob and its header may add to the target. */
const OVERRUN_BYTES = 5 * MIB;
const USUAL_HEADER_BYTES = 256 * KIB;
const UPLOADS = 3;

/** Bytes that are added to, in memory that grows only if it must. */
class Filling {
  length = 0;

  constructor(public buffer: Buffer) {}

  get bytes(): Buffer {
    return this.buffer.subarray(0, this.length);
  }

  append(source: Buffer, start = 0, end = source.length): void {
    const needed = this.length + end - start;
    if (needed > this.buffer.length) this.buffer = Buffer.concat([this.bytes], needed + MIB);
    this.length += source.copy(this.buffer, this.length, start, end);
  }
}

interface OpenPack {
  blobs: Filling;
  header: Filling;
}

/** Where a run of a pack's blobs starts or ends, among the blobs and in the header. */
interface Mark {
  blobs: number;
  header: number;
}

/** Gathers sealed blobs into packs and stores them. It holds its callers up while storage lags. */
export class Packer {
  /** The packs that are durably stored. */
  readonly stored: Pack[] = [];
  bytesStored = 0;
  private readonly packed = new BlobIndex();
  private readonly open = new Map<BlobType, OpenPack>();
  private readonly spareBuffers: Buffer[] = [];
  private readonly targetBytes: Record<BlobType, number>;
  private readonly uploads: TaskGroup;
  private readonly stopping = new AbortController();
  private turn: Promise<void> = Promise.resolve();

  constructor(
    private readonly repository: Repository,
    existingPackSizes: Iterable<number> = [],
  ) {
    const isLarge = [...existingPackSizes].reduce((sum, size) => sum + size, 0) >= LARGE_REPOSITORY_BYTES;
    this.targetBytes = { ...TARGET_BYTES, data: TARGET_BYTES.data * (isLarge ? 2 : 1) };
    // Fewer at once where they are larger, to stay within the same memory.
    this.uploads = new TaskGroup(isLarge ? UPLOADS - 1 : UPLOADS);
  }

  /** Takes the batch's memory. Once one call has failed, every later one does. */
  add(batch: SealedBatch): Promise<void> {
    return (this.turn = this.turn.then(() => this.append(batch)));
  }

  /** Resolves when everything added is durable. */
  async finish(): Promise<void> {
    await this.turn;
    for (const type of [...this.open.keys()]) await this.close(type);
    await this.uploads.finish();
  }

  /** After a failure: lets the uploads under way end, so that the next run can reuse them. */
  settle(): Promise<void> {
    this.stopping.abort();
    return this.uploads.settle();
  }

  private async append(batch: SealedBatch): Promise<void> {
    const header = asBuffer(batch.header);
    const bytes = asBuffer(batch.bytes);
    for (const blob = new HeaderCursor(header); blob.next();) {
      if (!this.packed.addIfNew(blob)) continue;
      const pack = this.open.get(blob.type) ?? this.start(blob.type);
      pack.blobs.append(bytes, blob.offset, blob.offset + blob.length);
      pack.header.append(header, blob.start, blob.end);
      if (pack.blobs.length + pack.header.length >= this.targetBytes[blob.type]) await this.close(blob.type);
    }
    free(movable([bytes]));
  }

  private start(type: BlobType): OpenPack {
    const buffer = this.spareBuffers.pop() ?? alignedBuffer(this.targetBytes.data + OVERRUN_BYTES);
    const pack = {
      blobs: new Filling(buffer),
      header: new Filling(Buffer.allocUnsafeSlow(USUAL_HEADER_BYTES)),
    };
    this.open.set(type, pack);
    return pack;
  }

  private close(type: BlobType): Promise<void> {
    const pack = this.open.get(type)!;
    this.open.delete(type);
    return this.uploads.start(() => this.upload(type, pack));
  }

  /** As one pack, or as several where the link calls for smaller ones. */
  private async upload(type: BlobType, { blobs, header }: OpenPack): Promise<void> {
    const { cipher, storage } = this.repository;
    const blobBytes = blobs.length;
    let from: Mark = { blobs: 0, header: 0 };
    try {
      while (from.blobs < blobBytes) {
        // On a slow link the rest could take many minutes, with the source still paused.
        this.stopping.signal.throwIfAborted();
        const { to, count } = partFrom(from, header.bytes, storage.uplink?.packBytes ?? Infinity);
        // A copy of the exact size, since headers are kept until the index is written.
        let entries = Buffer.from(header.bytes.subarray(from.header, to.header));
        let tail = sealHeader(cipher, entries);
        if (storage.shunsSize?.(to.blobs - from.blobs + tail.length)) {
          const filler = fillerBlob(cipher, type);
          entries = Buffer.concat([entries, filler.entry]);
          tail = Buffer.concat([filler.bytes, sealHeader(cipher, entries)]);
        }
        let bytes: Buffer;
        if (to.blobs === blobBytes) {
          // Nothing follows the last part, so it needs no copy.
          blobs.length = blobBytes;
          blobs.append(tail);
          bytes = blobs.bytes.subarray(from.blobs);
        } else {
          bytes = Buffer.concat([blobs.buffer.subarray(from.blobs, to.blobs), tail]);
        }
        if (await this.store(bytes, entries, count > 1)) from = to;
      }
    } catch (error) {
      this.stopping.abort(error);
      throw error;
    }
    this.spareBuffers.push(blobs.buffer);
  }

  /** False if the link would not take it. */
  private async store(bytes: Buffer, header: Buffer, isDivisible: boolean): Promise<boolean> {
    if (bytes.length > MAX_PACK_BYTES)
      throw errors.snapshot_too_large('a folder’s listing does not fit in a pack');
    const { storage } = this.repository;
    const id = (await sha256Aside(bytes)).toString('hex');
    const key = keyOf('data', id);
    try {
      if (!storage.uplink) await storage.create(key, bytes);
      else if (!(await storage.uplink.offer(key, bytes, isDivisible))) return false;
    } catch (error) {
      // The name is the hash, so this is our own upload, whose first answer was lost.
      if (!hasCode(error, 'object_exists')) throw error;
    }
    this.stored.push({ id, size: bytes.length, header });
    this.bytesStored += bytes.length;
    return true;
  }
}

/** A blob that nothing needs, to change a pack's size. It is like no other, and reads as a tree too. */
function fillerBlob(cipher: Cipher, type: BlobType): { bytes: Buffer; entry: Buffer } {
  const plain = Buffer.from(`${JSON.stringify({ nodes: [], filler: randomUUID() })}\n`);
  const bytes = cipher.encrypt(plain);
  return {
    bytes,
    entry: encodeHeader([{ id: idOf(plain), type, length: bytes.length, uncompressedLength: 0 }]),
  };
}

/** The blobs from a mark on that fit in a pack of `packBytes`, and at least one. */
function partFrom(from: Mark, header: Buffer, packBytes: number): { to: Mark; count: number } {
  const to = { ...from };
  let count = 0;
  for (const blob = new HeaderCursor(header.subarray(from.header)); blob.next(); count++) {
    if (count > 0 && blob.offset + blob.length + blob.end + PACK_OVERHEAD > packBytes) break;
    to.blobs = from.blobs + blob.offset + blob.length;
    to.header = from.header + blob.end;
  }
  return { to, count };
}
