import { prune, type PruneOptions, type PruneResult } from '../../shared/prune/prune.js';
import type { Repository } from '../../shared/repository/repository.js';
import { formatBytes, formatCount } from './format.js';
import { interruption, openGivenRepository, type CommonOptions } from './open.js';
import { printJson, printLines } from './output.js';
import { withProgress } from './progress.js';

export async function run(options: CommonOptions & { dryRun?: boolean }): Promise<void> {
  const { dryRun = false } = options;
  const result = await pruneWithProgress(await openGivenRepository(options), { dryRun });
  if (options.json) printJson({ dry_run: dryRun, ...pruneJson(result) });
  else printPrune(result, dryRun);
}

export function pruneWithProgress(repository: Repository, options: PruneOptions): Promise<PruneResult> {
  return withProgress((bar) =>
    prune(repository, {
      ...options,
      signal: interruption(),
      onProgress({ bytes, bytesTotal }) {
        bar?.setTotal(bytesTotal);
        bar?.update(bytes, 'repacked');
      },
    }),
  );
}

export function pruneJson({
  packsRemoved,
  packsRepacked,
  bytesFreed,
  bytesRemaining,
  locked,
}: PruneResult): object {
  return {
    packs_removed: packsRemoved,
    packs_repacked: packsRepacked,
    bytes_freed: bytesFreed,
    bytes_remaining: bytesRemaining,
    locked,
  };
}

export function printPrune(
  { packsRemoved, packsRepacked, bytesFreed, bytesRemaining, locked }: PruneResult,
  dryRun: boolean,
): void {
  const packs = `${formatCount(packsRemoved, 'pack')}, ${packsRepacked} of them after repacking`;
  printLines(
    `${dryRun ? 'Would remove' : 'Removed'} ${packs}: ${formatBytes(bytesFreed)} freed, ${formatBytes(bytesRemaining)} left.`,
  );
  if (locked > 0)
    printLines(`${formatCount(locked, 'object')} had to stay until storage’s lock on them ends.`);
}
