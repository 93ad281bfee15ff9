import { errors } from '../errors.js';
import type { BytePath } from '../filesystem/byte-path.js';
import { Problems } from '../problems.js';
import type { BlobReader } from '../repository/blob-reader.js';
import type { Id } from '../repository/layout.js';
import type { WorkerPool } from '../threads/pool.js';
import { FileSystems } from './file-systems.js';
import type { createTasks, Outcome } from './tasks.js';

export interface RestoreOptions {
  target: string;
  /** Patterns. With none, everything is restored. */
  include?: string[];
  /** Restore only the entry at `path`, as `name` directly in the target. */
  only?: { path: string; name: string };
  /** Replace what is in the target and differs. */
  overwrite?: boolean;
  signal?: AbortSignal;
  onProgress?: (progress: RestoreProgress) => void;
}

export interface RestoreProgress {
  files: number;
  bytes: number;
}

/** What the parts of one restore share. */
export class RestoreRun {
  readonly failures = new Problems();
  readonly warnings = new Problems();
  readonly progress: RestoreProgress = { files: 0, bytes: 0 };
  readonly fileSystems = new FileSystems();
  readonly overwrite: boolean;

  constructor(
    readonly pool: WorkerPool<typeof createTasks>,
    readonly reader: BlobReader,
    readonly rootTree: Id,
    private readonly options: RestoreOptions,
  ) {
    this.overwrite = options.overwrite ?? false;
  }

  throwIfCanceled(): void {
    this.options.signal?.throwIfAborted();
  }

  /** Notes how an entry went, and returns whether it is in place. A full disk ends the restore. */
  record(path: BytePath, { error, diskFull, warnings = [] }: Outcome): boolean {
    if (diskFull) throw errors.target_full(this.options.target);
    if (error !== undefined) this.failures.add(path, error);
    this.warn(path, warnings);
    return error === undefined;
  }

  warn(path: BytePath, warnings: string[]): void {
    for (const warning of warnings) this.warnings.add(path, warning);
  }

  advance(files: number, bytes: number): void {
    this.progress.files += files;
    this.progress.bytes += bytes;
    this.fileSystems.keepUp(this.progress.bytes);
    this.options.onProgress?.({ ...this.progress });
  }
}
