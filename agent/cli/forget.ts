import { forget, type ForgetResult } from '../../shared/prune/forget.js';
import { shortId } from '../../shared/repository/layout.js';
import { formatCount, formatTime } from './format.js';
import { openGivenRepository, type CommonOptions } from './open.js';
import { printJson, printLines } from './output.js';
import { printPrune, pruneJson, pruneWithProgress } from './prune.js';

type Period = 'Last' | 'Daily' | 'Weekly' | 'Monthly' | 'Yearly';

interface ForgetFlags extends CommonOptions, Partial<Record<`keep${Period}`, number>> {
  evenNewest?: boolean;
  dryRun?: boolean;
  prune?: boolean;
}

export async function run(snapshots: string[], flags: ForgetFlags): Promise<void> {
  const { dryRun = false, evenNewest } = flags;
  const policy = {
    keep_last: flags.keepLast ?? 0,
    keep_daily: flags.keepDaily ?? 0,
    keep_weekly: flags.keepWeekly ?? 0,
    keep_monthly: flags.keepMonthly ?? 0,
    keep_yearly: flags.keepYearly ?? 0,
  };
  const repository = await openGivenRepository(flags);
  const result = await forget(repository, { snapshots, policy, evenNewest, dryRun });
  if (!flags.json) printVerdicts(result, dryRun);
  const pruned = flags.prune && (await pruneWithProgress(repository, { dryRun, forgotten: result.removed }));

  if (flags.json) {
    const kept = result.verdicts.filter(({ reasons }) => reasons.length > 0);
    printJson({
      dry_run: dryRun,
      kept: kept.map(({ snapshot: { id, time }, reasons }) => ({ id, time, reasons })),
      removed: result.removed,
      locked: result.locked,
      prune: pruned ? pruneJson(pruned) : null,
    });
  } else if (pruned) {
    printPrune(pruned, dryRun);
  } else if (result.removed.length > 0 && !dryRun) {
    printLines('"bkp prune" frees their space.');
  }
}

function printVerdicts({ verdicts, removed, locked }: ForgetResult, dryRun: boolean): void {
  let source: string | undefined;
  for (const { snapshot, reasons } of verdicts.toSorted((a, b) =>
    a.snapshot.source.localeCompare(b.snapshot.source),
  )) {
    if (snapshot.source !== source) printLines((source = snapshot.source));
    const verdict = reasons.length > 0 ? `keep: ${reasons.join(', ')}` : 'remove';
    printLines(`  ${shortId(snapshot.id)}  ${formatTime(snapshot.time.toISOString())}  ${verdict}`);
  }
  printLines(`${dryRun ? 'Would remove' : 'Removed'} ${formatCount(removed.length, 'snapshot')}.`);
  if (locked.length > 0)
    printLines(`${formatCount(locked.length, 'snapshot')} had to stay until storage’s lock ends.`);
}
