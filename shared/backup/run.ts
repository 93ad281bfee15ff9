import type { BytePath } from '../filesystem/byte-path.js';
import { Problems } from '../problems.js';
import type { BlobReader } from '../repository/blob-reader.js';
import { MAX_TREE_BYTES, type Id } from '../repository/layout.js';
import type { Figures } from '../repository/snapshots.js';
import type { WorkerPool } from '../threads/pool.js';
import type { KnownFolders } from './known-folders.js';
import type { Packer } from './packer.js';
import { UnreadableEntry, type Tally } from './tally.js';
import type { createTasks } from './tasks.js';

export interface BackupProgress {
  files: number;
  bytes: number;
  bytesStored: number;
}

/** What the parts of one backup share: its tools, its running totals and its way of stopping. */
export class BackupRun {
  readonly unreadable = new Problems();
  readonly warnings = new Problems();
  readonly signal: AbortSignal;
  private readonly stopper = new AbortController();
  private readonly totals = { files: 0, bytesTotal: 0, bytesTransferred: 0 };
  /** Read from files that are not finished yet. */
  private bytesUnderWay = 0;

  constructor(
    readonly pool: WorkerPool<typeof createTasks>,
    readonly reader: BlobReader,
    readonly packer: Packer,
    readonly known: KnownFolders,
    signal?: AbortSignal,
    private readonly onProgress?: (progress: BackupProgress) => void,
  ) {
    this.signal = signal ? AbortSignal.any([signal, this.stopper.signal]) : this.stopper.signal;
  }

  get figures(): Figures {
    return { ...this.totals, bytesStored: this.packer.bytesStored };
  }

  /** Makes every other part of the run end with the same error. */
  stop(error: unknown): void {
    this.stopper.abort(error);
  }

  /** Takes the tree's memory. */
  async storeTree(tree: Buffer, evenIfStored = false): Promise<Id> {
    if (tree.length > MAX_TREE_BYTES)
      throw new UnreadableEntry('its listing is larger than the limit of 1 GiB');
    const { id, sealed } = await this.pool.run('sealTree', { tree, evenIfStored }, [tree]);
    await this.packer.add(sealed);
    return id;
  }

  record(tally: Tally): void {
    this.totals.files += tally.files;
    this.totals.bytesTotal += tally.bytesTotal;
    this.totals.bytesTransferred += tally.bytesTransferred;
    for (const [path, cause] of tally.unreadable) {
      this.unreadable.add(path, cause);
      this.known.distrust(path);
    }
    for (const [path, cause] of tally.warnings) this.warn(path, cause);
    this.advance(0);
  }

  warn(path: BytePath, cause: string): void {
    this.warnings.add(path, cause);
    this.known.distrust(path);
  }

  /** Shows progress within a large file. It is taken back, as a negative, when the file is recorded. */
  advance(bytes: number): void {
    this.bytesUnderWay += bytes;
    const { files, bytesTotal } = this.totals;
    this.onProgress?.({
      files,
      bytes: bytesTotal + this.bytesUnderWay,
      bytesStored: this.packer.bytesStored,
    });
  }
}
