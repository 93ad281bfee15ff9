import type { BytePath } from '../filesystem/byte-path.js';
import * as system from '../filesystem/system.js';
import { MIB } from '../sizes.js';

const FLUSH_EVERY_BYTES = 128 * MIB;

export interface FileSystem {
  /** Where the restore first came upon it. */
  path: BytePath;
  fd: number;
}

/** The file systems that a restore writes to. Each is opened beforehand, so that its flush reports every lost write. */
export class FileSystems {
  private readonly byDevice = new Map<bigint, FileSystem>();
  private nextFlushAt = FLUSH_EVERY_BYTES;
  private isFlushing = false;

  /** For each directory of the target, since any could be a mount point. Gives the handle that flushes it. */
  note(directory: number, path: BytePath): number | undefined {
    const { deviceId } = system.statHandle(directory);
    try {
      if (!this.byDevice.has(deviceId))
        this.byDevice.set(deviceId, { path, fd: system.openForReading(directory, '.' as BytePath) });
    } catch {
      // We may not read this directory, but the next one on its file system will do as well.
    }
    return this.byDevice.get(deviceId)?.fd;
  }

  /** Has the disks work while the threads do, so that little is left for the last flush, which alone counts. */
  keepUp(bytesWritten: number): void {
    if (this.isFlushing || bytesWritten < this.nextFlushAt) return;
    this.isFlushing = true;
    this.nextFlushAt = bytesWritten + FLUSH_EVERY_BYTES;
    void Promise.allSettled([...this].map(({ fd }) => flushUnheard(fd))).then(
      () => (this.isFlushing = false),
    );
  }

  [Symbol.iterator](): Iterator<FileSystem> {
    return this.byDevice.values();
  }

  close(): void {
    for (const { fd } of this) system.closeHandle(fd);
  }
}

/** Through a handle of its own, since each handle hears of a lost write only once. */
async function flushUnheard(directory: number): Promise<void> {
  const fd = system.openForReading(directory, '.' as BytePath);
  await system.syncFileSystemInBackground(fd);
  system.closeHandle(fd);
}
