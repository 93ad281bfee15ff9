import { setImmediate } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { messageOf } from '../coded-error.js';
import { errors } from '../errors.js';
import { KIB, MIB } from '../sizes.js';
import type { ByteRange } from '../storage/storage.js';
import { openBlob, plainLength, reusableBuffer, type BlobType, type SealedBlob } from './blob.js';
import type { BlobLocation } from './blob-index.js';
import { confirmDamage } from './damage.js';
import { takeInventory, type Inventory } from './inventory.js';
import { keyOf, shortId, type Id } from './layout.js';
import type { Repository } from './repository.js';
import { sliceTree, type TreeSlice } from './tree.js';

/** Trees that are read together were mostly written together, so their packs are read in windows. */
const WINDOW_BYTES = 512 * KIB;
const WINDOW_BYTES_KEPT = 16 * MIB;
const LARGE_TREE_BYTES = 4 * MIB;
/** How many trees a walk has on their way, beyond the one that it is at. */
export const TREES_AHEAD = 16;
/** Reading across a gap this small is cheaper than another request. */
const MAX_GAP_BYTES = 128 * KIB;
/** All gaps of one fetch together, since they take memory too. */
const MAX_GAPS_BYTES = 8 * MIB;
/** Each holds a file or a socket open, and an old repository scatters a batch over hundreds of packs. */
const READS = 32;

/** Data blobs, still sealed. One that could not be fetched is there as the reason why. */
export interface FetchedBlobs {
  blobs: Map<Id, SealedBlob | string>;
  /** The memory behind the blobs, to hand to another thread. */
  buffers: Uint8Array[];
}

export interface SoundCopy {
  copy: BlobLocation;
  blob: SealedBlob;
}

const verificationSpace = reusableBuffer(8 * MIB);

interface PackRun extends ByteRange {
  pack: Id;
  blobs: BlobLocation[];
}

/** Gets blobs out of storage, in as few requests as it can. */
export class BlobReader {
  private readonly windows = new LRUCache<string, Promise<Buffer>>({ maxSize: WINDOW_BYTES_KEPT });
  private readonly inTurn = pLimit(READS);
  private readonly provenLengths = new Map<Id, number>();

  constructor(
    readonly repository: Repository,
    readonly inventory: Inventory,
  ) {}

  /** A reader that gets all it can out of a repository, damaged or not. */
  static async open(repository: Repository): Promise<BlobReader> {
    return new BlobReader(repository, await takeInventory(repository, { salvage: true }));
  }

  /** One header's word, which is good for figures only. */
  claimedLength(id: Id): number {
    return plainLength(this.copiesOf('data', id)[0]!);
  }

  /** What each data blob will measure if it can be read. Where its copies disagree, one that hashes right decides. */
  async dataLengths(ids: Id[]): Promise<number[]> {
    const lengths: number[] = [];
    for (const id of ids) {
      const copies = this.copiesOf('data', id);
      const claimed = plainLength(copies[0]!);
      const isAgreed = copies.every((copy) => plainLength(copy) === claimed);
      lengths.push(isAgreed ? claimed : (this.provenLengths.get(id) ?? (await this.proveLength(id, copies))));
    }
    return lengths;
  }

  private async proveLength(id: Id, copies: BlobLocation[]): Promise<number> {
    const found = (await this.findSound([copies]))[0]!;
    if (typeof found === 'string') throw errors.data_damaged(`Blob ${shortId(id)}`, 'no copy of it is sound');
    // A copy opens only at the length that it states.
    this.provenLengths.set(id, plainLength(found.copy));
    return plainLength(found.copy);
  }

  async readTree(id: Id): Promise<TreeSlice[]> {
    const blob = await this.fetchTree(id);
    // Else many that lie in one window would be inflated together, with no pause in which to watch memory.
    if (blob.uncompressedLength > LARGE_TREE_BYTES) await setImmediate();
    return sliceTree(openBlob(this.repository.cipher, blob));
  }

  /** Starts to fetch a tree that is about to be read. Whatever goes wrong is left for that read to find. */
  expectTree(id: Id | undefined): void {
    const copy = id && this.inventory.index.locate('tree', id)[0];
    if (copy) void this.windowAround(copy)?.catch(() => undefined);
  }

  /** The items in order, each with the trees of the next ones already on their way. */
  *readingAhead<T>(items: readonly T[], treeOf: (item: T) => Id | undefined): Generator<T> {
    for (let position = 0, expected = 0; position < items.length; position++) {
      for (; expected < Math.min(position + TREES_AHEAD, items.length); expected++)
        this.expectTree(treeOf(items[expected]!));
      yield items[position]!;
    }
  }

  async fetchData(ids: Iterable<Id>): Promise<FetchedBlobs> {
    const fetched: FetchedBlobs = { blobs: new Map(), buffers: [] };
    const single: BlobLocation[] = [];
    const several: BlobLocation[][] = [];
    for (const id of new Set(ids)) {
      const copies = this.inventory.index.locate('data', id);
      if (copies.length === 0) fetched.blobs.set(id, errors.blob_missing(id).message);
      else if (copies.length === 1) single.push(copies[0]!);
      else several.push(copies);
    }
    for (const [{ id }, blob] of await this.fetchCopies(single, fetched.buffers)) fetched.blobs.set(id, blob);
    for (const [position, found] of (await this.findSound(several)).entries()) {
      fetched.blobs.set(several[position]![0]!.id, typeof found === 'string' ? found : found.blob);
    }
    return fetched;
  }

  /** For each list of one blob's copies, the first that reads and hashes right, or why the last did not. */
  async findSound(candidates: BlobLocation[][]): Promise<(SoundCopy | string)[]> {
    const found = new Array<SoundCopy | string>(candidates.length);
    let unresolved = [...candidates.keys()];
    for (let round = 0; unresolved.length > 0; round++) {
      const blobs = await this.fetchCopies(unresolved.map((position) => candidates[position]![round]!));
      for (const position of unresolved) {
        const copy = candidates[position]![round]!;
        found[position] = this.verified(copy, blobs.get(copy)!);
      }
      unresolved = unresolved.filter(
        (each) => typeof found[each] === 'string' && candidates[each]!.length > round + 1,
      );
    }
    return found;
  }

  private verified(copy: BlobLocation, blob: SealedBlob | string): SoundCopy | string {
    if (typeof blob === 'string') return blob;
    try {
      openBlob(this.repository.cipher, blob, verificationSpace);
      return { copy, blob };
    } catch (error) {
      return messageOf(error);
    }
  }

  /** Each copy, sealed and unverified, or why it could not be fetched. Their memory is added to `buffers`. */
  async fetchCopies(
    copies: BlobLocation[],
    buffers: Uint8Array[] = [],
  ): Promise<Map<BlobLocation, SealedBlob | string>> {
    const fetched = new Map<BlobLocation, SealedBlob | string>();
    const fetchRun = async (run: PackRun): Promise<void> => {
      try {
        const bytes = await this.readRange(run);
        buffers.push(bytes);
        for (const copy of run.blobs) fetched.set(copy, sealedAt(copy, bytes, run.offset));
      } catch (error) {
        await confirmDamage(this.repository, error);
        for (const copy of run.blobs) fetched.set(copy, messageOf(error));
      }
    };
    await Promise.all(groupIntoRuns(copies).map(fetchRun));
    return fetched;
  }

  /** Where there are several copies, finds one that opens: a bad one must never hide a good one. */
  async fetchTree(id: Id): Promise<SealedBlob> {
    const copies = this.copiesOf('tree', id);
    for (const copy of copies.slice(0, -1)) {
      try {
        const blob = await this.fetchTreeCopy(copy);
        openBlob(this.repository.cipher, blob);
        return blob;
      } catch (error) {
        await confirmDamage(this.repository, error);
      }
    }
    return this.fetchTreeCopy(copies.at(-1)!);
  }

  private async fetchTreeCopy(copy: BlobLocation): Promise<SealedBlob> {
    const { pack, offset, length } = copy;
    const window = this.windowAround(copy);
    if (!window) return sealedAt(copy, await this.readTreeRange(pack, { offset, length }), offset);
    const blob = sealedAt(copy, await window, windowStart(offset));
    // A copy, or sending it to a thread would send the whole window.
    return { ...blob, bytes: new Uint8Array(blob.bytes) };
  }

  /** Undefined for a tree that does not lie within one. */
  private windowAround({ pack, offset, length }: BlobLocation): Promise<Buffer> | undefined {
    const start = windowStart(offset);
    if (offset + length > start + WINDOW_BYTES) return undefined;
    const key = `${pack}@${start}`;
    let window = this.windows.get(key);
    if (!window) {
      const size = Math.min(this.inventory.packSizes.get(pack)! - start, WINDOW_BYTES);
      window = this.readTreeRange(pack, { offset: start, length: size });
      this.windows.set(key, window, { size: size + KIB });
    }
    return window;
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

function windowStart(offset: number): number {
  return offset - (offset % WINDOW_BYTES);
}

function sealedAt(blob: BlobLocation, bytes: Buffer, bytesOffset: number): SealedBlob {
  const start = blob.offset - bytesOffset;
  return {
    id: blob.id,
    bytes: bytes.subarray(start, start + blob.length),
    uncompressedLength: blob.uncompressedLength,
  };
}

export function inStorageOrder(a: BlobLocation, b: BlobLocation): number {
  return a.pack === b.pack ? a.offset - b.offset : a.pack < b.pack ? -1 : 1;
}

function groupIntoRuns(blobs: BlobLocation[]): PackRun[] {
  const runs: PackRun[] = [];
  let spare = MAX_GAPS_BYTES;
  for (const blob of blobs.toSorted(inStorageOrder)) {
    const run = runs.at(-1);
    const gap = run?.pack === blob.pack ? blob.offset - (run.offset + run.length) : Infinity;
    if (run && gap <= Math.min(MAX_GAP_BYTES, spare)) {
      spare -= gap;
      run.length = blob.offset + blob.length - run.offset;
      run.blobs.push(blob);
    } else {
      runs.push({ pack: blob.pack, offset: blob.offset, length: blob.length, blobs: [blob] });
    }
  }
  return runs;
}
