import { hostname as thisHost } from 'node:os';
import { posix, resolve } from 'node:path';
import { errors } from '../errors.js';
import { writeIndex } from '../repository/index-files.js';
import type { Id } from '../repository/layout.js';
import { SharedLock } from '../repository/lock.js';
import type { Repository } from '../repository/repository.js';
import { listSnapshots, sealSnapshot, storeSnapshot, type Snapshot } from '../repository/snapshots.js';
import { archive, type ArchiveOptions, type ArchiveResult } from './archive.js';

export interface BackupOptions extends Omit<ArchiveOptions, 'parent' | 'othersRunning'> {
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
    const parent = chooseParent(
      snapshots,
      hostname,
      options.paths.map((path) => resolve(path)),
    );
    const { packs, ...result } = await archive(repository, {
      ...options,
      parent,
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

/** This host's newest snapshot among those that hold the most of these paths. */
function chooseParent(snapshots: Snapshot[], hostname: string, paths: string[]): Snapshot | undefined {
  let best: { snapshot: Snapshot; held: number } | undefined;
  for (const snapshot of snapshots.filter((each) => each.hostname === hostname)) {
    const sources = new Set(snapshot.paths);
    const held = paths.filter((path) => isAtOrBelow(path, sources)).length;
    if (held > 0 && held >= (best?.held ?? 0)) best = { snapshot, held };
  }
  return best?.snapshot;
}

function isAtOrBelow(path: string, folders: Set<string>): boolean {
  return folders.has(path) || (path !== '/' && isAtOrBelow(posix.dirname(path), folders));
}
