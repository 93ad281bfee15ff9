import { isAbsolute } from 'node:path';
import { fromText, type BytePath } from '../filesystem/byte-path.js';
import { identityOf } from '../filesystem/entry.js';
import { Patterns } from '../filesystem/patterns.js';
import * as system from '../filesystem/system.js';
import { BlobReader } from '../repository/blob-reader.js';
import { takeInventory } from '../repository/inventory.js';
import type { Id } from '../repository/layout.js';
import type { Pack } from '../repository/pack.js';
import type { Repository } from '../repository/repository.js';
import type { Figures, Snapshot } from '../repository/snapshots.js';
import { WorkerPool } from '../threads/pool.js';
import { EmptySourceGuard } from './empty-source.js';
import { Packer } from './packer.js';
import { planBackup } from './plan.js';
import { BackupRun, type BackupProgress } from './run.js';
import type { NamedStream, StreamedFolder } from './sources.js';
import type { createTasks } from './tasks.js';
import { Walker, type WalkRules } from './walker.js';

export type { BackupProgress };

export interface ArchiveOptions {
  paths: string[];
  streams?: NamedStream[];
  folders?: StreamedFolder[];
  exclude?: string[];
  /** Leave out the contents of folders that hold a valid `CACHEDIR.TAG`. */
  excludeCaches?: boolean;
  oneFileSystem?: boolean;
  /** Accept a source that had files in its last snapshot and has none now. */
  allowEmpty?: boolean;
  /** Folders never to enter, besides the repository and its cache. */
  skip?: string[];
  /** The snapshot whose unchanged files need not be read. */
  parent?: Snapshot;
  /** Earlier snapshots of the same machine, oldest first, which tell what each path last held. Else `parent`. */
  history?: Snapshot[];
  /** Another backup may be running, so the packs that no index lists are not ours to take over. */
  othersRunning?: boolean;
  signal?: AbortSignal;
  onProgress?: (progress: BackupProgress) => void;
  /** Asking for the totals costs one more walk, alongside the backup. */
  onTotals?: (totals: Pick<Figures, 'files' | 'bytesTotal'>) => void;
}

export interface ArchiveResult {
  tree: Id;
  paths: string[];
  figures: Figures;
  complete: boolean;
  /** Each thing that is missing from the tree, and why. */
  unreadable: string[];
  warnings: string[];
  /** The packs that no index lists yet: this run's, and any that an interrupted one left. */
  packs: Pack[];
}

/** Stores the sources' data and trees in packs. Committing them as a snapshot is the caller's step. */
export async function archive(repository: Repository, options: ArchiveOptions): Promise<ArchiveResult> {
  const { exclude = [], excludeCaches = false, streams = [], folders = [], parent, signal } = options;
  const excludes = new Patterns(exclude);
  const plan = planBackup(options.paths, streams, folders, excludes);
  const rules: WalkRules = {
    excludes,
    oneFileSystem: options.oneFileSystem ?? false,
    skipped: identitiesOf([
      ...(options.skip ?? []),
      repository.storage.location,
      repository.cache?.folder ?? '',
    ]),
    measureOnly: false,
  };

  const pool = new WorkerPool<typeof createTasks>('backup');
  let packer: Packer | undefined;
  let measuring: BackupRun | undefined;
  let measured: Promise<unknown> | undefined;
  try {
    const inventory = await takeInventory(repository, { indexedOnly: options.othersRunning });
    packer = new Packer(repository, inventory.packSizes.values());
    const reader = new BlobReader(repository, inventory);
    pool.setUp({
      key: repository.key,
      compresses: repository.version > 1,
      stored: inventory.index.memory,
      exclude,
      excludeCaches,
    });

    if (options.onTotals && streams.length + folders.length === 0) {
      const run = (measuring = new BackupRun(pool, reader, packer));
      measured = new Walker(run, { ...rules, measureOnly: true }).saveRoot(plan.root, undefined).then(
        () => options.onTotals?.(run.figures),
        // Whatever stopped it, the backup meets and reports too.
        () => undefined,
      );
    }

    const run = new BackupRun(pool, reader, packer, signal, options.onProgress);
    for (const path of plan.excluded)
      run.warnings.add(path, 'it was named, but an exclude pattern leaves it out');
    const guard = new EmptySourceGuard(reader, options.history ?? (parent ? [parent] : []), run.unreadable);
    const onEmptySource = options.allowEmpty ? undefined : (path: BytePath) => guard.refuseIfEmptied(path);
    const tree = await new Walker(run, { ...rules, onEmptySource }).saveRoot(plan.root, parent?.tree);
    await packer.finish();
    run.signal.throwIfAborted();
    return {
      tree,
      paths: plan.paths,
      figures: run.figures,
      complete: run.unreadable.count === 0,
      unreadable: run.unreadable.lines(),
      warnings: run.warnings.lines(),
      packs: [...inventory.unindexed, ...packer.stored],
    };
  } finally {
    measuring?.stop(new Error('the backup has ended'));
    await measured;
    await Promise.all([packer?.settle(), pool.close()]);
  }
}

/** By identity, since the same folder can be reached by many paths. */
function identitiesOf(locations: string[]): Set<string> {
  const identities = new Set<string>();
  for (const path of locations.filter((location) => isAbsolute(location))) {
    try {
      identities.add(
        identityOf(system.withHandle(system.openDirectoryPath(fromText(path)), system.statHandle)),
      );
    } catch {
      // What is absent or closed to us, the walk cannot enter either.
    }
  }
  return identities;
}
