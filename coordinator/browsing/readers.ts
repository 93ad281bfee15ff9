import { LRUCache } from 'lru-cache';
import { MINUTE } from '../../shared/clock.js';
import { hasCode } from '../../shared/coded-error.js';
import { BlobReader } from '../../shared/repository/blob-reader.js';
import { takeInventory } from '../../shared/repository/inventory.js';
import { MAX_TREE_BYTES, type Id } from '../../shared/repository/layout.js';
import { openRepository } from '../../shared/repository/repository.js';
import type { TreeSlice } from '../../shared/repository/tree.js';
import { KIB } from '../../shared/sizes.js';
import { withPrefix } from '../../shared/storage/prefixed.js';
import type { Storage } from '../../shared/storage/storage.js';

/** What a thread needs to read one repository. */
export interface Access {
  prefix: string;
  password: string;
  /** From the repository's record. While it stands, no snapshot was added and no data has moved. */
  fence: number;
}

const READERS_KEPT = 4;
const KEPT_FOR = { ttl: 5 * MINUTE, ttlAutopurge: true, updateAgeOnGet: true };

/** Large trees only, so that paging through a huge folder opens it once. Small ones are cheap to read again. */
const trees = new LRUCache<string, TreeSlice[]>({
  ...KEPT_FOR,
  maxSize: MAX_TREE_BYTES,
  sizeCalculation: (slices) => slices.reduce((sum, { bytes }) => sum + bytes.length, KIB),
});

class TreeKeepingReader extends BlobReader {
  override async readTree(id: Id): Promise<TreeSlice[]> {
    const key = `${this.repository.storage.location} ${this.repository.id} ${id}`;
    const slices = trees.get(key) ?? (await super.readTree(id));
    if (slices.length > 1) trees.set(key, slices);
    return slices;
  }
}

/** Keeps the indexes of the repositories that were browsed last. */
export class Readers {
  private readonly open = new LRUCache<string, { fence: number; reader: Promise<BlobReader> }>({
    ...KEPT_FOR,
    max: READERS_KEPT,
  });

  constructor(private readonly storage: Storage) {}

  async use<Result>(access: Access, work: (reader: BlobReader) => Promise<Result>): Promise<Result> {
    let entry = this.open.get(access.prefix);
    if (entry?.fence !== access.fence) {
      entry = { fence: access.fence, reader: this.load(access) };
      this.open.set(access.prefix, entry);
    }
    try {
      return await work(await entry.reader);
    } catch (error) {
      if (!hasCode(error, 'path_missing', 'invalid_request')) this.forget(access);
      throw error;
    }
  }

  /** After damage. A reader remembers what was missing, and storage may be mended by the next request. */
  forget({ prefix }: Access): void {
    this.open.delete(prefix);
  }

  private async load({ prefix, password }: Access): Promise<BlobReader> {
    const repository = await openRepository(withPrefix(this.storage, prefix), password);
    return new TreeKeepingReader(repository, await takeInventory(repository, { salvage: true }));
  }
}
