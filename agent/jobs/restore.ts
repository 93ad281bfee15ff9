import { basename, dirname, isAbsolute, join } from 'node:path';
import { restoreLive } from '../../plugins/runner/restore.js';
import type { Restore } from '../../shared/generated/bkp/v1/job.js';
import { findSnapshot } from '../../shared/repository/snapshots.js';
import { restore } from '../../shared/restore/restore.js';
import { agentErrors } from '../errors.js';
import { allowedRestoreTarget } from '../policy.js';
import { makePrivate, restoreFolderOf } from '../state/folder.js';
import { parseSource, withRepository, type JobContext } from './context.js';
import { placesOf } from './in-place.js';

export function restoreSnapshot(job: Restore, context: JobContext): Promise<void> {
  return job.live ? restoreIntoService(job, context) : restoreToFiles(job, context);
}

async function restoreIntoService(job: Restore, context: JobContext): Promise<void> {
  if (!job.source) throw agentErrors.job_invalid('a live restore needs a source');
  const source = parseSource(job.source);
  await withRepository(context, job.fromDeviceId, async ({ repository }) => {
    const snapshot = await findSnapshot(repository, job.snapshotId);
    await restoreLive(source, { repository, snapshot, overwrite: job.overwrite }, context.host);
  });
}

async function restoreToFiles(job: Restore, context: JobContext): Promise<void> {
  const { folder, host, reporter } = context;
  const { result } = reporter;
  const source = job.source?.name ?? '';
  const target = job.inPlace ? '/' : targetOf(job, context);
  reporter.enter(source, 'restore');

  await withRepository(context, job.fromDeviceId, async ({ repository }) => {
    const snapshot = await findSnapshot(repository, job.snapshotId);
    const destinations = job.inPlace
      ? placesOf(folder, snapshot.paths).map(({ path, real }) => ({
          target: dirname(real),
          only: { path, name: basename(real) },
        }))
      : [{ target, include: job.include }];
    const errors: string[] = [];
    for (const destination of destinations) {
      const restored = await restore(repository, snapshot, {
        ...destination,
        overwrite: job.overwrite,
        signal: host.signal,
        onProgress: ({ files, bytes }) =>
          reporter.count({ files: result.filesRestored + files, bytes: result.bytesRestored + bytes }),
      });
      result.restoredTo = target;
      result.filesRestored += restored.files;
      result.bytesRestored += restored.bytes;
      for (const warning of restored.warnings) reporter.warn(source, warning);
      errors.push(...restored.errors);
    }
    if (errors.length > 0) throw agentErrors.restore_incomplete(errors);
  });
}

function targetOf({ target }: Restore, { folder, lease }: JobContext): string {
  if (target === '') {
    makePrivate(restoreFolderOf(folder));
    return allowedRestoreTarget(folder, join(restoreFolderOf(folder), lease.jobId));
  }
  if (!isAbsolute(target)) throw agentErrors.job_invalid('the target is not an absolute path');
  return allowedRestoreTarget(folder, target);
}
