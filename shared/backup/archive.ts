import type { BytePath } from '../filesystem/byte-path.js';
import { BlobReader } from '../repository/blob-reader.js';
import { takeInventory } from '../repository/inventory.js';
import type { Id } from '../repository/layout.js';
import type { Pack } from '../repository/pack.js';
import type { Repository } from '../repository/repository.js';
import type { Figures, Snapshot } from '../repository/snapshots.js';
import { EmptySourceGuard } from './empty-source.js';
import { KnownFolders } from './known-folders.js';
import { Packer } from './packer.js';
import type { BackupPlan } from './plan.js';
import { BackupRun, type BackupProgress } from './run.js';
import type { Survey } from './survey.js';
import { SurveyedSources, type SourceOptions } from './surveyed-sources.js';
import { Walker } from './walker.js';

export type { BackupProgress };

export interface ArchiveOptions extends SourceOptions {
  /** Accept a source that had files in its last snapshot and has none now. */
  allowEmpty?: boolean;
  /** The snapshot whose unchanged files need not be read. */
  parent?: Snapshot;
  /** Earlier snapshots of the same machine, oldest first, which tell what each path last held. Else `parent`. */
  history?: Snapshot[];
  /** Another backup may be running, so the packs that no index lists are not ours to take over. */
  othersRunning?: boolean;
  onProgress?: (progress: BackupProgress) => void;
  /** Called before the first file is read, unless there are streams, whose size nobody knows. */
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
export function archive(repository: Repository, options: ArchiveOptions): Promise<ArchiveResult> {
  return withSurveyedSources(options, repository.storage, (sources) =>
    archiveSurveyed(repository, sources, options),
  );
}

export async function withSurveyedSources<T>(
  options: SourceOptions,
  { location }: { location: string },
  use: (sources: SurveyedSources) => Promise<T>,
): Promise<T> {
  const sources = new SurveyedSources({ ...options, skip: [...(options.skip ?? []), location] });
  try {
    return await use(sources);
  } finally {
    await sources.close();
  }
}

/** As `archive`, for a caller that started the survey before it had the repository. */
export async function archiveSurveyed(
  repository: Repository,
  { plan, selection, excludes, ready }: SurveyedSources,
  options: ArchiveOptions,
): Promise<ArchiveResult> {
  const { parent, streams = [], folders = [] } = options;
  const inventory = await takeInventory(repository, { indexedOnly: options.othersRunning });
  const { survey, pool } = await ready;
  pool.setUp({
    key: repository.key,
    compresses: repository.version > 1,
    stored: inventory.index.memory,
    selection,
  });
  if (streams.length + folders.length === 0) options.onTotals?.(totalsOf(plan, survey));
  const known = new KnownFolders(repository, inventory.index, survey, plan.paths);
  if (parent) await known.recall(parent.tree);

  const reader = new BlobReader(repository, inventory);
  const packer = new Packer(repository, inventory.packSizes.values());
  const run = new BackupRun(pool, reader, packer, known, options.signal, options.onProgress);
  for (const path of plan.excluded) run.warn(path, 'it was named, but an exclude pattern leaves it out');
  const guard = new EmptySourceGuard(reader, options.history ?? (parent ? [parent] : []), run.unreadable);
  const onEmptySource = options.allowEmpty ? undefined : (path: BytePath) => guard.refuseIfEmptied(path);
  try {
    const tree = await new Walker(run, { selection, excludes, onEmptySource }).saveRoot(
      plan.root,
      parent?.tree,
    );
    await packer.finish();
    run.signal.throwIfAborted();
    await known.remember(tree, packer.stored);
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
    await packer.settle();
  }
}

function totalsOf(plan: BackupPlan, survey: Survey): Pick<Figures, 'files' | 'bytesTotal'> {
  const parts = [
    ...plan.outermostFolders.map((path) => survey.get(path)!),
    ...plan.outermostFileSizes.map((bytes) => ({ files: 1, bytes })),
  ];
  return {
    files: parts.reduce((sum, { files }) => sum + files, 0),
    bytesTotal: parts.reduce((sum, { bytes }) => sum + bytes, 0),
  };
}
