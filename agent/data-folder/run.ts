import { join } from 'node:path';
import { Runs } from '../../plugins/builtin/data-folder/service/runs.js';
import { systemClock } from '../../shared/clock.js';
import { formatBytes, formatCount } from '../cli/format.js';
import { EXIT_FAILURE, printJson, printLines, printProblems } from '../cli/output.js';
import { withProgress } from '../cli/progress.js';
import type { Flags } from './commands.js';
import { readConfig } from './config-file.js';
import { stopSignal } from './stop-signal.js';

const MAX_LISTED = 10;

export async function run(flags: Flags): Promise<void> {
  const config = readConfig(flags);
  // Held back until the progress bar has gone.
  const problems: ['warning' | 'error', string][] = [];
  const log = {
    info: (): void => undefined,
    warn: (message: string): void => void problems.push(['warning', message]),
    error: (message: string): void => void problems.push(['error', message]),
  };
  const result = await withProgress(async (bar) => {
    const runs = new Runs(config, {
      clock: systemClock,
      log,
      onProgress: ({ bytes, phase }) => bar?.update(bytes, phase),
    });
    // With backups off no run begins, and a pause that a crash left must still be undone.
    if (config.target === undefined) await runs.recover();
    return (await runs.begin('manual', stopSignal())).result;
  });

  for (const [label, message] of problems) printProblems(label, [message]);
  if (!result.ok) process.exitCode = EXIT_FAILURE;
  if (flags.json) return printJson(result);
  if (!result.ok) return;
  const listed = result.left_out.slice(0, MAX_LISTED);
  const unlisted = result.left_out_count - listed.length;
  printLines(
    `Saved and verified ${join(config.target!, result.file!)}.`,
    `${formatCount(result.files!, 'file')}, ${formatBytes(result.data_bytes!)}; ${formatBytes(result.bytes!)} compressed.`,
    ...listed.map(({ path, reason }) => `Left out ${path} (${reason})`),
    ...(unlisted > 0 ? [`Left out ${unlisted} more; see --json.`] : []),
    ...result.removed.map((name) => `Deleted ${name}`),
  );
}
