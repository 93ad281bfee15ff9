import { errors } from '../errors.js';
import { Chunker, MAX_CHUNK_BYTES } from '../repository/chunker.js';
import { MAX_FILE_BYTES, type Id } from '../repository/layout.js';
import type { BackupRun } from './run.js';
import { plainSlots, Slots } from './slots.js';

/** Puts the next bytes at the start of `into`, and returns how many. Zero means the end. */
export type ReadMore = (into: Buffer) => Promise<number>;

export interface SavedContent {
  content: Id[];
  size: number;
}

const SEGMENT_BYTES = 2 * MAX_CHUNK_BYTES;
/** A second reader keeps the threads fed while the first opens, waits or ends. */
const READERS = 2;

/** Saves content of any length with all threads: it is read and cut here, and sealed there. */
export class ContentSaver {
  private readonly chunker: Chunker;
  private readonly readers = plainSlots(READERS);
  /** Shared with the threads. Each reader holds one, and needs the next before it lets that go. */
  private readonly segments: Slots<Buffer>;

  constructor(private readonly run: BackupRun) {
    this.chunker = new Chunker(run.reader.repository.key);
    const count = run.pool.size + READERS + 1;
    this.segments = new Slots<Buffer>(
      Array.from({ length: count }, () => Buffer.from(new SharedArrayBuffer(SEGMENT_BYTES))),
    );
  }

  /** `use` gets its turn, and with it the right to call `save`. */
  whenFree<T>(use: (save: (read: ReadMore) => Promise<SavedContent>) => Promise<T>): Promise<T> {
    return this.readers.use(() => use((read) => this.save(read)));
  }

  private async save(read: ReadMore): Promise<SavedContent> {
    const sealing: Promise<Id[]>[] = [];
    let segment = await this.segments.take();
    let filled = 0;
    let size = 0;
    try {
      for (let ended = false; !ended;) {
        this.run.signal.throwIfAborted();
        const length = await read(segment.subarray(filled));
        filled += length;
        size += length;
        this.run.advance(length);
        if (size > MAX_FILE_BYTES) throw errors.snapshot_too_large('a file may hold 5 TiB');
        ended = length === 0;
        if (!ended && filled < segment.length) continue;

        const full = segment;
        const chunks = this.chunker.cut(full.subarray(0, filled), ended);
        const used = chunks.reduce((sum, chunk) => sum + chunk.length, 0);
        segment = await this.segments.take();
        filled = full.copy(segment, 0, used, filled);
        sealing.push(this.seal(chunks, full));
      }
      const content = (await Promise.all(sealing)).flat();
      this.run.signal.throwIfAborted();
      return { content, size };
    } finally {
      this.segments.give(segment);
      await Promise.all(sealing);
      this.run.advance(-size);
    }
  }

  /** Never rejects. A failure stops the whole run, which `save` checks before it returns. */
  private async seal(chunks: Uint8Array[], segment: Buffer): Promise<Id[]> {
    try {
      const { ids, sealed } = await this.run.pool.run('sealChunks', chunks);
      await this.run.packer.add(sealed);
      return ids;
    } catch (error) {
      this.run.stop(error);
      return [];
    } finally {
      this.segments.give(segment);
    }
  }
}
