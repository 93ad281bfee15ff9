// The program in which `bkp plugin run` and `restore` hold a plugin.
import { pluginAt } from '../../plugins/registry.js';
import type { RunnerHost } from '../../plugins/runner/host.js';
import { restoreLive } from '../../plugins/runner/restore.js';
import { resumeAll } from '../../plugins/runner/resume.js';
import { backUpAlone } from '../../plugins/runner/standalone.js';
import { cacheDir } from '../../shared/cache-dir.js';
import { SECOND } from '../../shared/clock.js';
import { BkpError, messageOf } from '../../shared/coded-error.js';
import { errors } from '../../shared/errors.js';
import { createLogger } from '../../shared/log.js';
import { withReadLock } from '../../shared/repository/lock.js';
import type { Repository } from '../../shared/repository/repository.js';
import { findSnapshot, listSnapshots, type Snapshot } from '../../shared/repository/snapshots.js';
import { usageErrors } from '../cli/errors.js';
import { openGivenRepository, readRepository } from '../cli/open.js';
import { serveParent } from '../jobs/in-child.js';
import { agentFolder, pluginFolderOf } from '../state/folder.js';
import { packageErrors } from './errors.js';
import { journalIn, scratchIn, type LocalReport, type LocalTask } from './local-task.js';

const PROGRESS_INTERVAL = SECOND / 5;

/** "latest" is that of this source: another's data must never go into its service by default. */
async function snapshotOf(repository: Repository, reference: string, source: string): Promise<Snapshot> {
  if (reference.toLowerCase() !== 'latest') return findSnapshot(repository, reference);
  const all = await listSnapshots(repository, (damage) => {
    throw errors.latest_unknown(damage);
  });
  const latest = all.findLast((snapshot) => snapshot.source === source && snapshot.complete);
  if (!latest) throw packageErrors.source_without_snapshot(source);
  return latest;
}

await serveParent<LocalTask, LocalReport>(async ({ state, source, access, work }, parent) => {
  const host: RunnerHost = {
    ...parent.watch((reference) => pluginAt(reference, pluginFolderOf(agentFolder()))),
    journal: journalIn(state),
    scratch: scratchIn(state),
    // The policy binds the coordinator. This is the device's owner, in its own shell.
    confirm: () => undefined,
    log: createLogger('plugin'),
    onProgress: () => undefined,
    onWarning: (_, message) => void parent.send({ kind: 'warning', message }),
    onLeftOut: (_, message) => void parent.send({ kind: 'left out', message }),
  };
  if (work.kind === 'resume') return resumeAll(host);

  let shownAt = 0;
  const onProgress = ({ files, bytes }: { files: number; bytes: number }): void => {
    if (performance.now() - shownAt < PROGRESS_INTERVAL) return;
    shownAt = performance.now();
    void parent.send({ kind: 'progress', files, bytes });
  };

  try {
    if (work.kind === 'backup') {
      const repository = await openGivenRepository(access);
      const result = await backUpAlone(source, repository, host, {
        skip: [agentFolder(), cacheDir()],
        onProgress,
      });
      await parent.send({ kind: 'saved', result });
    } else {
      await readRepository(access, (repository) =>
        withReadLock(repository, async () => {
          const snapshot = await snapshotOf(repository, work.snapshot, source.name);
          await restoreLive(source, { repository, snapshot, overwrite: work.overwrite }, host);
          await parent.send({ kind: 'restored', snapshot: snapshot.id });
        }),
      );
    }
  } catch (thrown) {
    const error = host.signal.aborted ? usageErrors.interrupted() : thrown;
    const code = error instanceof BkpError ? error.code : 'unexpected';
    await parent.send({ kind: 'failed', code, message: messageOf(error) });
  }
});
