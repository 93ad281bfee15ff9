import { randomInt } from 'node:crypto';
import type { BlobType, PackedBlob } from './blob.js';
import type { Id } from './layout.js';
import { HeaderCursor, type Pack } from './pack.js';

export interface BlobLocation extends PackedBlob {
  pack: Id;
}

/** An index's memory, which other threads can read once nothing more is added. */
export interface SharedBlobIndex {
  seed: number;
  buckets: Uint32Array;
  pages: Uint32Array[];
}

// An entry is 13 words: the id, then these. Entries count from 1, so that 0 ends a chain.
const ID_WORDS = 8;
const PACK_AND_TYPE = 8;
const OFFSET = 9;
const LENGTH = 10;
const UNCOMPRESSED_LENGTH = 11;
const NEXT = 12;
const ENTRY_WORDS = 13;

const PAGE_BITS = 14;
const PAGE_MASK = (1 << PAGE_BITS) - 1;

const wanted = new Uint32Array(ID_WORDS);
const wantedBytes = Buffer.from(wanted.buffer);

function sharedWords(count: number): Uint32Array {
  return new Uint32Array(new SharedArrayBuffer(count * Uint32Array.BYTES_PER_ELEMENT));
}

/** Where each blob is stored: a chained hash table in typed arrays, about 60 bytes a blob. */
export class BlobIndex {
  private readonly packs: Id[] = [];
  private count = 0;

  /** An index made from another's `memory` can only answer `has`. */
  constructor(
    readonly memory: SharedBlobIndex = { seed: randomInt(2 ** 31), buckets: sharedWords(1024), pages: [] },
  ) {}

  get size(): number {
    return this.count;
  }

  /** The packs whose blobs it holds. */
  get packIds(): readonly Id[] {
    return this.packs;
  }

  add(pack: Id, blob: PackedBlob): void {
    wantedBytes.write(blob.id, 'hex');
    this.addWanted(pack, blob);
  }

  addPack({ id, header }: Pack): void {
    for (const blob = new HeaderCursor(header); blob.next();) {
      blob.copyId(wantedBytes);
      this.addWanted(id, blob);
    }
  }

  /** For an index that serves as a set. False if it had the blob already. */
  addIfNew(blob: HeaderCursor): boolean {
    blob.copyId(wantedBytes);
    if (this.nextMatch(blob.type, this.wantedChain()) !== 0) return false;
    this.addWanted('', blob);
    return true;
  }

  has(type: BlobType, id: Id): boolean {
    return this.nextMatch(type, this.chainOf(id)) !== 0;
  }

  /** Every stored copy of a blob, in the order added. */
  locate(type: BlobType, id: Id): BlobLocation[] {
    const copies: BlobLocation[] = [];
    for (let entry = this.nextMatch(type, this.chainOf(id)); entry !== 0;) {
      copies.push(this.locationOf(entry, id));
      entry = this.nextMatch(type, this.pageOf(entry)[startOf(entry) + NEXT]!);
    }
    return copies.reverse();
  }

  *[Symbol.iterator](): Generator<BlobLocation> {
    for (let entry = 1; entry <= this.count; entry++) {
      const id = Buffer.from(this.pageOf(entry).buffer, startOf(entry) * 4, wantedBytes.length);
      yield this.locationOf(entry, id.toString('hex'));
    }
  }

  private addWanted(pack: Id, blob: PackedBlob): void {
    if (this.packs.at(-1) !== pack) this.packs.push(pack);
    const entry = ++this.count;
    const page = (this.memory.pages[entry >>> PAGE_BITS] ??= sharedWords(ENTRY_WORDS << PAGE_BITS));
    const at = startOf(entry);
    for (let word = 0; word < ID_WORDS; word++) page[at + word] = wanted[word]!;
    page[at + PACK_AND_TYPE] = (this.packs.length - 1) * 2 + typeBit(blob.type);
    page[at + OFFSET] = blob.offset;
    page[at + LENGTH] = blob.length;
    page[at + UNCOMPRESSED_LENGTH] = blob.uncompressedLength;
    if (entry <= this.memory.buckets.length) return this.chain(entry);
    this.memory.buckets = sharedWords(this.memory.buckets.length * 4);
    for (let each = 1; each <= entry; each++) this.chain(each);
  }

  private locationOf(entry: number, id: Id): BlobLocation {
    const page = this.pageOf(entry);
    const at = startOf(entry);
    return {
      id,
      type: page[at + PACK_AND_TYPE]! & 1 ? 'tree' : 'data',
      pack: this.packs[page[at + PACK_AND_TYPE]! >>> 1]!,
      offset: page[at + OFFSET]!,
      length: page[at + LENGTH]!,
      uncompressedLength: page[at + UNCOMPRESSED_LENGTH]!,
    };
  }

  /** Makes `id` the wanted one, and returns the first entry that could be it. */
  private chainOf(id: Id): number {
    wantedBytes.write(id, 'hex');
    return this.wantedChain();
  }

  private wantedChain(): number {
    return this.memory.buckets[this.bucketOf(wanted, 0)]!;
  }

  private nextMatch(type: BlobType, entry: number): number {
    while (entry !== 0) {
      const page = this.pageOf(entry);
      const at = startOf(entry);
      let word = 0;
      while (word < ID_WORDS && page[at + word] === wanted[word]) word++;
      if (word === ID_WORDS && (page[at + PACK_AND_TYPE]! & 1) === typeBit(type)) break;
      entry = page[at + NEXT]!;
    }
    return entry;
  }

  private chain(entry: number): void {
    const page = this.pageOf(entry);
    const bucket = this.bucketOf(page, startOf(entry));
    page[startOf(entry) + NEXT] = this.memory.buckets[bucket]!;
    this.memory.buckets[bucket] = entry;
  }

  /** Seeded and over the whole id, because a hostile pack can list ids chosen to collide. */
  private bucketOf(words: Uint32Array, at: number): number {
    let hash = this.memory.seed;
    for (let word = 0; word < ID_WORDS; word++) {
      hash = Math.imul(hash ^ words[at + word]!, 0x9e3779b1);
      hash ^= hash >>> 15;
      hash = Math.imul(hash, 0x85ebca6b);
    }
    return (hash ^ (hash >>> 16)) & (this.memory.buckets.length - 1);
  }

  private pageOf(entry: number): Uint32Array {
    return this.memory.pages[entry >>> PAGE_BITS]!;
  }
}

function startOf(entry: number): number {
  return (entry & PAGE_MASK) * ENTRY_WORDS;
}

function typeBit(type: BlobType): number {
  return type === 'tree' ? 1 : 0;
}
