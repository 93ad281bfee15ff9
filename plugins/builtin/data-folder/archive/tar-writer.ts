import type { GzipFile } from './gzip-file.js';
import { END_OF_ARCHIVE, headerBlocks, paddingAfter, type TarEntry } from './tar-format.js';

/** Writes entries as a tar stream, and counts them. */
export class TarWriter {
  entries = 0;
  files = 0;
  bytes = 0;

  constructor(
    private readonly output: GzipFile,
    private readonly onProgress: () => void,
  ) {}

  /** The pieces of `content` must add up to the entry's size. */
  async add(entry: TarEntry, content: Iterable<Buffer> = []): Promise<void> {
    for (const block of headerBlocks(entry)) await this.output.write(block);
    for (const piece of content) {
      await this.output.write(piece);
      this.bytes += piece.length;
      this.onProgress();
    }
    await this.output.write(END_OF_ARCHIVE.subarray(0, paddingAfter(entry.size)));
    this.entries++;
    if (entry.type === 'file') this.files++;
  }

  end(): Promise<void> {
    return this.output.write(END_OF_ARCHIVE);
  }
}
