import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { messageOf } from '../coded-error.js';
import { errors } from '../errors.js';
import { KIB } from '../sizes.js';
import type { ByteRange } from '../storage/storage.js';
import { openBlob, plainLength, type BlobType, type SealedBlob } from './blob.js';
import type { BlobLocation } from './blob-index.js';
import { confirmDamage } from './damage.js';
import { takeInventory, type Inventory } from './inventory.js';
import { keyOf, type Id } from './layout.js';
import type { Repository } from './repository.js';
import { sliceTree, type TreeSlice } from './tree.js';

/** Trees that are read together were mostly written together, so their packs are read in windows. */
const WINDOW_BYTES = 512 * KIB;
const WINDOWS_KEPT = 32;
/** Reading across a gap this small is cheaper than another request. */
const MAX_GAP_BYTES = 128 * KIB;
/** Each holds a file or a socket open, and an old repository scatters a batch over hundreds of packs. */
const READS = 32;

/** Data blobs, still sealed. One that could not be fetched is there as the reason why. */
export interface FetchedBlobs {
  blobs: Map<Id, SealedBlob | string>;
  /** The memory behind the blobs, to hand to another thread. */
  buffers: Uint8Array[];
}

interface PackRun extends ByteRange {
  pack: Id;
  blobs: BlobLocation[];
}

/** Gets blobs out of storage, in as few requests as it can. */
export class BlobReader {
  private readonly windows = new LRUCache<string, Promise<Buffer>>({ max: WINDOWS_KEPT });
  private readonly inTurn = pLimit(READS);

  constructor(
    readonly repository: Repository,
    readonly inventory: Inventory,
  ) {}

  /** A reader that gets all it can out of a repository, damaged or not. */
  static async open(repository: Repository): Promise<BlobReader> {
    return new BlobReader(repository, await takeInventory(repository, { salvage: true }));
  }

  dataLength(id: Id): number {
    return plainLength(this.copiesOf('data', id)[0]!);
  }

  async readTree(id: Id): Promise<TreeSlice[]> {
    return sliceTree(openBlob(this.repository.cipher, await this.fetchTree(id)));
  }

  fetchTree(id: Id): Promise<SealedBlob> {
    return this.fetchOne('tree', id);
  }

  async fetchData(ids: Iterable<Id>): Promise<FetchedBlobs> {
    const fetched: FetchedBlobs = { blobs: new Map(), buffers: [] };
    const attempt = async (wanted: Id[], fetch: () => Promise<SealedBlob[]>): Promise<void> => {
      try {
        for (const blob of await fetch()) fetched.blobs.set(blob.id, blob);
      } catch (error) {
        await confirmDamage(this.repository, error);
        for (const id of wanted) fetched.blobs.set(id, messageOf(error));
      }
    };

    const single: BlobLocation[] = [];
    const others: Id[] = [];
    for (const id of new Set(ids)) {
      const copies = this.inventory.index.locate('data', id);
      if (copies.length === 1) single.push(copies[0]!);
      else others.push(id);
    }
    await Promise.all(
      groupIntoRuns(single).map((run) =>
        attempt(
          run.blobs.map((blob) => blob.id),
          async () => {
            const bytes = await this.readRange(run);
            fetched.buffers.push(bytes);
            return run.blobs.map((blob) => sealedAt(blob, bytes, run.offset));
          },
        ),
      ),
    );
    for (const id of others) await attempt([id], async () => [await this.fetchOne('data', id)]);
    return fetched;
  }

  /** Where there are several copies, finds one that opens: a bad one must never hide a good one. */
  private async fetchOne(type: BlobType, id: Id): Promise<SealedBlob> {
    const copies = this.copiesOf(type, id);
    for (const copy of copies.slice(0, -1)) {
      try {
        const blob = await this.fetchCopy(copy);
        openBlob(this.repository.cipher, blob);
        return blob;
      } catch (error) {
        await confirmDamage(this.repository, error);
      }
    }
    return this.fetchCopy(copies.at(-1)!);
  }

  private async fetchCopy(copy: BlobLocation): Promise<SealedBlob> {
    const { pack, offset, length } = copy;
    if (copy.type === 'data') return sealedAt(copy, await this.readRange(copy), offset);
    const start = offset - (offset % WINDOW_BYTES);
    if (offset + length > start + WINDOW_BYTES) {
      return sealedAt(copy, await this.readTreeRange(pack, { offset, length }), offset);
    }
    const key = `${pack}@${start}`;
    let window = this.windows.get(key);
    if (!window) {
      const rest = this.inventory.packSizes.get(pack)! - start;
      window = this.readTreeRange(pack, { offset: start, length: Math.min(rest, WINDOW_BYTES) });
      this.windows.set(key, window);
    }
    const blob = sealedAt(copy, await window, start);
    // A copy, or sending it to a thread would send the whole window.
    return { ...blob, bytes: new Uint8Array(blob.bytes) };
  }

  private copiesOf(type: BlobType, id: Id): BlobLocation[] {
    const copies = this.inventory.index.locate(type, id);
    if (copies.length === 0) throw errors.blob_missing(id);
    return copies;
  }

  private readTreeRange(pack: Id, range: ByteRange): Promise<Buffer> {
    return this.repository.cache?.readPackRange(pack, range) ?? this.readRange({ pack, ...range });
  }

  private readRange({ pack, offset, length }: ByteRange & { pack: Id }): Promise<Buffer> {
    return this.inTurn(() => this.repository.storage.read(keyOf('data', pack), { offset, length }));
  }
}

/** Takes one blob out of what `fetchData` gave, or throws the reason why it is not there. */
export function fetchedBlob(blobs: FetchedBlobs['blobs'], id: Id): SealedBlob {
  const blob = blobs.get(id)!;
  if (typeof blob === 'string') throw new Error(blob);
  return blob;
}

function sealedAt(blob: BlobLocation, bytes: Buffer, bytesOffset: number): SealedBlob {
  const start = blob.offset - bytesOffset;
  return {
    id: blob.id,
    bytes: bytes.subarray(start, start + blob.length),
    uncompressedLength: blob.uncompressedLength,
  };
}

function groupIntoRuns(blobs: BlobLocation[]): PackRun[] {
  const runs: PackRun[] = [];
  blobs.sort((a, b) => (a.pack === b.pack ? a.offset - b.offset : a.pack < b.pack ? -1 : 1));
  for (const blob of blobs) {
    const run = runs.at(-1);
    if (run?.pack === blob.pack && blob.offset - (run.offset + run.length) <= MAX_GAP_BYTES) {
      run.length = blob.offset + blob.length - run.offset;
      run.blobs.push(blob);
    } else {
      runs.push({ pack: blob.pack, offset: blob.offset, length: blob.length, blobs: [blob] });
    }
  }
  return runs;
}
