import { errors } from '../errors.js';
import { decodeBlob, reusableBuffer, type BlobType } from '../repository/blob.js';
import type { BlobIndex } from '../repository/blob-index.js';
import { isZeroChunk, MAX_CHUNK_BYTES, zeroChunkId } from '../repository/chunker.js';
import type { Cipher } from '../repository/cipher.js';
import { idOf, type Id } from '../repository/layout.js';
import { encodeHeader, type HeaderEntry } from '../repository/pack.js';
import { compress, compressBound } from '../repository/zstd.js';

/** Blobs ready for a pack, end to end in `bytes`, and listed as in a pack's header. */
export interface SealedBatch {
  header: Uint8Array;
  bytes: Uint8Array;
}

/** Only saves work: the packer drops whatever repeats get past this. */
const RECENT_IDS_KEPT = 50_000;

/** Turns plain bytes into stored ones on a worker thread: hash, deduplicate, compress, encrypt, verify. */
export class Sealer {
  private readonly recent: Record<BlobType, Set<Id>> = { data: new Set(), tree: new Set() };
  private readonly compressionSpace = reusableBuffer(compressBound(MAX_CHUNK_BYTES));
  private readonly verificationSpace = reusableBuffer(MAX_CHUNK_BYTES);
  private blobs: HeaderEntry[] = [];
  private sealed = Buffer.allocUnsafeSlow(4 * MAX_CHUNK_BYTES);
  private sealedLength = 0;

  constructor(
    private readonly cipher: Cipher,
    private readonly stored: BlobIndex,
    private readonly compresses: boolean,
  ) {}

  /** Adds the blob to the next batch, unless the repository has it and `evenIfStored` is not set. */
  add(type: BlobType, plain: Uint8Array, evenIfStored = false): Id {
    const id = isZeroChunk(plain) ? zeroChunkId() : idOf(plain);
    const recent = this.recent[type];
    if (recent.has(id) || (!evenIfStored && this.stored.has(type, id))) return id;
    this.seal(type, id, plain);
    if (recent.size >= RECENT_IDS_KEPT) recent.clear();
    recent.add(id);
    return id;
  }

  takeBatch(): SealedBatch {
    const bytes = Buffer.allocUnsafeSlow(this.sealedLength);
    this.sealed.copy(bytes, 0, 0, this.sealedLength);
    const batch = { header: encodeHeader(this.blobs), bytes };
    this.blobs = [];
    this.sealedLength = 0;
    return batch;
  }

  private seal(type: BlobType, id: Id, plain: Uint8Array): void {
    const compressed = this.compresses
      ? compress(plain, this.compressionSpace(compressBound(plain.length)))
      : plain;
    const shrank = compressed.length < plain.length;
    const payload = shrank ? compressed : plain;
    const bytes = this.cipher.encrypt(payload, (length) => this.reserve(length));
    const uncompressedLength = shrank ? plain.length : 0;
    try {
      const decoded = decodeBlob(this.cipher, { id, bytes, uncompressedLength }, this.verificationSpace);
      if (!decoded.equals(plain)) throw new Error('differs');
    } catch {
      throw errors.memory_fault();
    }
    this.blobs.push({ id, type, length: bytes.length, uncompressedLength });
  }

  private reserve(length: number): Buffer {
    const end = this.sealedLength + length;
    if (end > this.sealed.length) {
      const larger = Buffer.allocUnsafeSlow(end + MAX_CHUNK_BYTES);
      this.sealed.copy(larger, 0, 0, this.sealedLength);
      this.sealed = larger;
    }
    return this.sealed.subarray(this.sealedLength, (this.sealedLength = end));
  }
}
