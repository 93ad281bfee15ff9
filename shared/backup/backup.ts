import { hostname as thisHost } from 'node:os';
import { errors } from '../errors.js';
import { writeIndex } from '../repository/index-files.js';
import type { Id } from '../repository/layout.js';
import { SharedLock } from '../repository/lock.js';
import type { Repository } from '../repository/repository.js';
import { listSnapshots, sealSnapshot, storeSnapshot } from '../repository/snapshots.js';
import { archive, type ArchiveOptions, type ArchiveResult } from './archive.js';
import { chooseParent } from './history.js';

export interface BackupOptions extends Omit<ArchiveOptions, 'parent' | 'history' | 'othersRunning'> {
  tags?: string[];
  hostname?: string;
}

export interface BackupResult extends Omit<ArchiveResult, 'packs'> {
  snapshot: Id;
}

/** A whole backup into a repository that has no coordinator: packs, then their index, then the snapshot. */
export async function backup(repository: Repository, options: BackupOptions): Promise<BackupResult> {
  if (repository.managed) throw errors.repository_managed(repository.storage.location);
  const { tags, hostname = thisHost(), exclude: excludes } = options;
  const time = new Date();
  const lock = await SharedLock.take(repository);
  try {
    const damage: string[] = [];
    const snapshots = await listSnapshots(repository, (message) => damage.push(message));
    const history = snapshots.filter((snapshot) => snapshot.hostname === hostname);
    const parent = chooseParent(history, options.paths);
    const { packs, ...result } = await archive(repository, {
      ...options,
      parent,
      history,
      othersRunning: !lock.alone,
    });

    await lock.confirm();
    await writeIndex(repository, packs);
    const snapshot = sealSnapshot(repository, {
      ...result,
      time,
      hostname,
      tags,
      excludes,
      parent: parent?.id,
    });
    await storeSnapshot(repository, snapshot);
    return { ...result, warnings: [...damage, ...result.warnings], snapshot: snapshot.id };
  } finally {
    await lock.release();
  }
}
