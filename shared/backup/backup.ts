import { hostname as thisHost } from 'node:os';
import { writeIndex } from '../repository/index-files.js';
import type { Id } from '../repository/layout.js';
import { withWriteLock, type RepositoryLock } from '../repository/lock.js';
import type { OpeningRepository, Repository } from '../repository/repository.js';
import { listSnapshots, sealSnapshot, storeSnapshot } from '../repository/snapshots.js';
import { listUnsound, without } from '../repository/unsound.js';
import { archiveSurveyed, withSurveyedSources, type ArchiveOptions, type ArchiveResult } from './archive.js';
import { chooseParent } from './history.js';
import type { SurveyedSources } from './surveyed-sources.js';

export interface BackupOptions extends Omit<ArchiveOptions, 'parent' | 'history' | 'othersRunning'> {
  tags?: string[];
  hostname?: string;
  /** The name of the source that a plugin backs up. */
  source?: string;
}

export interface BackupResult extends Omit<ArchiveResult, 'packs'> {
  snapshot: Id;
}

/** A backup whose data is stored, and which is not yet a snapshot. */
export interface StoredBackup {
  complete: boolean;
  commit(): Promise<BackupResult>;
}

/** A whole backup into a repository that has no coordinator: packs, then their index, then the snapshot. */
export function backup(
  target: Repository | OpeningRepository,
  options: BackupOptions,
): Promise<BackupResult> {
  return withSurveyedSources(options, target.storage, async (sources) => {
    const repository = 'opened' in target ? await target.opened : target;
    return withWriteLock(repository, { exclusive: false }, async (lock) =>
      (await store(repository, lock, sources, options)).commit(),
    );
  });
}

/** The same in two stages, for a caller with work to do between them. */
export function withBackupLock<T>(
  repository: Repository,
  use: (store: (options: BackupOptions) => Promise<StoredBackup>) => Promise<T>,
): Promise<T> {
  return withWriteLock(repository, { exclusive: false }, (lock) =>
    use((options) =>
      withSurveyedSources(options, repository.storage, (sources) =>
        store(repository, lock, sources, options),
      ),
    ),
  );
}

async function store(
  repository: Repository,
  lock: RepositoryLock,
  sources: SurveyedSources,
  options: BackupOptions,
): Promise<StoredBackup> {
  const { tags, source, hostname = thisHost(), exclude: excludes } = options;
  const damage: string[] = [];
  const [snapshots, unsound] = await Promise.all([
    listSnapshots(repository, (message) => damage.push(message)),
    listUnsound(repository),
  ]);
  const history = snapshots.filter((snapshot) => snapshot.hostname === hostname);
  const parent = chooseParent(history, [
    ...options.paths,
    ...(options.folders ?? []).map(({ path }) => path),
  ]);
  const { packs, ...result } = await archiveSurveyed(without(repository, unsound), sources, {
    ...options,
    parent,
    history,
    othersRunning: !lock.alone,
  });

  async function commit(): Promise<BackupResult> {
    await lock.confirm();
    await writeIndex(repository, packs);
    const snapshot = sealSnapshot(repository, {
      ...result,
      time: sources.startedAt,
      hostname,
      tags,
      source,
      excludes,
      parent: parent?.id,
    });
    await storeSnapshot(repository, snapshot);
    return { ...result, warnings: [...damage, ...result.warnings], snapshot: snapshot.id };
  }
  return { complete: result.complete, commit };
}
