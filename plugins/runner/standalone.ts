import { withBackupLock, type BackupOptions, type BackupResult } from '../../shared/backup/backup.js';
import type { Repository } from '../../shared/repository/repository.js';
import { runBackup } from './backup.js';
import type { RunnerHost } from './host.js';
import type { Source } from './source.js';

/** Backs up one source into a repository that has no coordinator. */
export function backUpAlone(
  source: Source,
  repository: Repository,
  host: RunnerHost,
  options: Pick<BackupOptions, 'skip' | 'onProgress'> = {},
): Promise<BackupResult> {
  return withBackupLock(repository, async (store) => {
    let result: BackupResult | undefined;
    await runBackup(
      source,
      {
        store: (content, signal) =>
          store({ ...content, ...options, paths: content.paths ?? [], source: source.name, signal }),
        commit: async (stored) => void (result = await stored.commit()),
      },
      host,
    );
    return result!;
  });
}
