import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { errors } from '../../plugins/builtin/data-folder/errors.js';
import { restoreTest } from '../../plugins/builtin/data-folder/restore/restore-test.js';
import { restore } from '../../plugins/builtin/data-folder/restore/restore.js';
import type { Unpacked } from '../../plugins/builtin/data-folder/restore/unpack.js';
import type { StandaloneConfig } from '../../plugins/builtin/data-folder/service/config.js';
import { Target } from '../../plugins/builtin/data-folder/target.js';
import { formatBytes, formatCount, formatTime } from '../cli/format.js';
import { printJson, printLines, printProblems } from '../cli/output.js';
import type { Flags } from './commands.js';
import { readConfig } from './config-file.js';
import { stopSignal } from './stop-signal.js';

export async function runRestore(given: string, flags: Flags): Promise<void> {
  const config = readConfig(flags);
  const archive = await findArchive(config, given);
  const result = await restore(config, archive, stopSignal());
  report(archive, result, flags, [
    `Restored into ${result.data}.`,
    ...(result.previous ? [`The data that was there is now in ${result.previous}.`] : []),
    config.queue
      ? 'Start the application and check it. Then start the worker, and resume its queue after a look.'
      : 'Start the application and check it.',
  ]);
}

export async function runRestoreTest(given: string, flags: Flags): Promise<void> {
  const config = readConfig(flags);
  const archive = await findArchive(config, given);
  const result = await restoreTest(config, archive, { into: flags.into, signal: stopSignal() });
  report(archive, result, flags, [
    result.healthy
      ? 'The application started on the copy, and was healthy.'
      : 'No application was started: there is no "restore_test" in the configuration.',
    ...(result.folder ? [`The copy is in ${result.folder}.`] : []),
  ]);
}

function report(archive: string, result: Unpacked, flags: Flags, lines: string[]): void {
  printProblems('warning', result.warnings);
  if (flags.json) return printJson({ ok: true, archive, ...result });
  const made = result.time ? `, made at ${formatTime(result.time)}` : '';
  printLines(
    `Verified ${archive}: ${formatCount(result.files, 'file')}, ${formatBytes(result.bytes)}${made}.`,
    ...lines,
  );
}

async function findArchive(config: StandaloneConfig, given: string): Promise<string> {
  const { target } = config;
  if (given === 'latest') {
    if (target === undefined) throw errors.backup_off();
    const newest = (await new Target({ ...config, target }).list()).at(-1);
    if (!newest) throw errors.archive_missing(`${config.prefix}-*.tar.gz in ${target}`);
    return join(target, newest.name);
  }
  const found = [resolve(given), resolve(target ?? '', given)].find((path) => existsSync(path));
  if (!found) throw errors.archive_missing(given);
  return found;
}
