import { check, type DamagedSnapshot } from '../../shared/check/check.js';
import { shortId } from '../../shared/repository/layout.js';
import { markUnsound } from '../../shared/repository/unsound.js';
import { formatBytes, formatCount } from './format.js';
import { readRepositoryLocked, type CommonOptions } from './open.js';
import { EXIT_FAILURE, printJson, printLines, printProblems } from './output.js';
import { withProgress } from './progress.js';

export function run(options: CommonOptions & { readData?: boolean }): Promise<void> {
  const { readData } = options;
  return readRepositoryLocked(options, async (repository, signal) => {
    const { bytesRead, unsoundPacks, ...result } = await withProgress((bar) =>
      check(repository, {
        readData,
        signal,
        onProgress: ({ bytes, bytesTotal }) => {
          bar?.setTotal(bytesTotal);
          bar?.update(bytes);
        },
      }),
    );

    // A repository that cannot be written has still been checked.
    if (!repository.managed) await markUnsound(repository, unsoundPacks).catch(() => undefined);

    if (!result.ok) process.exitCode = EXIT_FAILURE;
    if (options.json) return printJson({ ...result, bytes_read: bytesRead });
    printProblems('note', result.notes);
    printProblems('error', [...result.problems, ...result.damaged.flatMap(describeDamage)]);
    const checked = `${formatCount(result.snapshots, 'snapshot')} and ${formatCount(result.packs, 'pack')}`;
    const depth = readData
      ? `reading all ${formatBytes(bytesRead)}`
      : 'without reading file data (--read-data does)';
    const verdict = result.ok
      ? 'No damage found.'
      : `The repository is DAMAGED; this hits ${formatCount(result.damaged.length, 'snapshot')}.`;
    printLines(`Checked ${checked}, ${depth}.`, verdict);
  });
}

function describeDamage({ id, count, paths }: DamagedSnapshot): string[] {
  const rest = count > paths.length ? [`${count - paths.length} more paths`] : [];
  return [...paths, ...rest].map((path) => `Snapshot ${shortId(id)} cannot restore ${path}`);
}
