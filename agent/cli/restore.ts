import { shortId } from '../../shared/repository/layout.js';
import { findSnapshot } from '../../shared/repository/snapshots.js';
import { restore, startRestoreThreads, type RestoreProgress } from '../../shared/restore/restore.js';
import { formatBytes, formatCount } from './format.js';
import { readRepositoryLocked, type CommonOptions } from './open.js';
import { EXIT_FAILURE, printJson, printLines, printProblems } from './output.js';
import { withProgress } from './progress.js';

interface RestoreFlags extends CommonOptions {
  target: string;
  include?: string[];
  overwrite?: boolean;
}

export function run(reference: string, flags: RestoreFlags): Promise<void> {
  const { target, include, overwrite } = flags;
  const threads = startRestoreThreads();
  return readRepositoryLocked(flags, async (repository, signal) => {
    const snapshot = await findSnapshot(repository, reference);
    const result = await withProgress((bar) => {
      if (snapshot.totals && !include) bar?.setTotal(snapshot.totals.bytesTotal);
      const onProgress =
        bar && (({ files, bytes }: RestoreProgress) => bar.update(bytes, formatCount(files, 'file')));
      return restore(repository, snapshot, { target, include, overwrite, signal, onProgress }, threads);
    });

    printProblems('warning', result.warnings);
    printProblems('error', result.errors);
    if (!result.complete) process.exitCode = EXIT_FAILURE;
    if (flags.json) return printJson({ snapshot: snapshot.id, ...result });
    const restored = `${formatCount(result.files, 'file')}, ${formatBytes(result.bytes)}`;
    printLines(
      `Restored ${restored}, from snapshot ${shortId(snapshot.id)} to ${target}${result.complete ? '' : ', but NOT what is listed above'}.`,
    );
  }).finally(() => threads.close());
}
