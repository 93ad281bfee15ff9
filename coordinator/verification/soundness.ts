import { readPacks } from '../../shared/check/read-packs.js';
import type { BlobType } from '../../shared/repository/blob.js';
import type { BlobLocation } from '../../shared/repository/blob-index.js';
import { BlobReader } from '../../shared/repository/blob-reader.js';
import type { Id } from '../../shared/repository/layout.js';
import type { Pack } from '../../shared/repository/pack.js';
import type { TreeSlice } from '../../shared/repository/tree.js';

/** A reader that also finds out which packs, and which copies of blobs, are damaged. */
export class Soundness extends BlobReader {
  /** The packs that can be read whole. */
  readonly packs = new Map<Id, Pack>(
    [...this.inventory.indexed, ...this.inventory.unindexed].map((pack) => [pack.id, pack]),
  );
  /** For each pack that this turn has read whole: what is wrong with it, or null. */
  readonly verdicts = new Map<Id, string | null>();
  private readonly badBlobs = new Map<Id, Set<Id>>();

  readonly isSound = (copy: BlobLocation): boolean => !this.badBlobs.get(copy.pack)?.has(copy.id);

  async readWhole(ids: Iterable<Id>): Promise<void> {
    const unread = [...new Set(ids)].flatMap((id) =>
      this.verdicts.has(id) ? [] : (this.packs.get(id) ?? []),
    );
    if (unread.length === 0) return;
    const { faults, badBlobs } = await readPacks(this.repository, unread);
    for (const { id } of unread) this.verdicts.set(id, faults.get(id) ?? null);
    for (const [id, blobs] of badBlobs) this.badBlobs.set(id, blobs);
  }

  /** Reads whole every pack that holds one of these blobs. */
  suspect(type: BlobType, ids: Id[]): Promise<void> {
    return this.readWhole(ids.flatMap((id) => this.inventory.index.locate(type, id).map(({ pack }) => pack)));
  }

  /** What is left of a pack that was cut can be restored from, as far as it is still right. */
  async readRemnants(): Promise<void> {
    const remnants = new Map<Id, BlobLocation[][]>();
    for (const [id, how] of this.inventory.lostPacks) if (how === 'resized') remnants.set(id, []);
    if (remnants.size === 0) return;
    for (const copy of this.inventory.index) remnants.get(copy.pack)?.push([copy]);
    for (const [id, copies] of remnants) {
      const found = await this.findSound(copies);
      const bad = copies.filter((_, position) => typeof found[position] === 'string');
      this.badBlobs.set(id, new Set(bad.map(([copy]) => copy!.id)));
    }
  }

  /** A tree that fails leads to its pack, long before the pass would get there. */
  override async readTree(id: Id): Promise<TreeSlice[]> {
    try {
      return await super.readTree(id);
    } catch (error) {
      await this.suspect('tree', [id]);
      throw error;
    }
  }
}
