import { existsSync, mkdirSync, mkdtempSync, readdirSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { isWithin } from '../../../sdk/index.js';
import { errors } from '../errors.js';
import type { StandaloneConfig } from '../service/config.js';
import { tryApplication } from './trial.js';
import { removeUnpacked, unpack, type Unpacked } from './unpack.js';

export interface RestoreTestResult extends Unpacked {
  /** Where the copy was kept, if that was asked for. */
  folder: string | null;
  /** Whether the application started on the copy. Null where no command is configured. */
  healthy: true | null;
}

/** Proves that an archive restores, in a folder apart from the live data: `into`, which stays, or a temporary one. */
export async function restoreTest(
  config: StandaloneConfig,
  archive: string,
  { into, signal }: { into?: string; signal: AbortSignal },
): Promise<RestoreTestResult> {
  const live = realPath(config.data);
  const place = realPath(resolve(into ?? tmpdir()));
  if (isWithin(live, place))
    throw errors.restore_test_failed(`${place} is inside the live data folder. Choose another with --into.`);
  if (into !== undefined && existsSync(place) && readdirSync(place).length > 0)
    throw errors.restore_test_failed(`${place} is not empty.`);

  // The copy takes the data folder's mode, so a private folder around it keeps other users out.
  const scratch = mkdtempSync(join(tmpdir(), 'bkp-restore-test-'));
  const folder = into === undefined ? join(scratch, 'data') : place;
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const unpacked = await unpack(archive, folder, { prefix: config.prefix, signal });
    const { restore_test: trial } = config;
    if (trial) await tryApplication(trial, { folder, home: scratch, live: config.data, signal });
    return { ...unpacked, folder: into === undefined ? null : folder, healthy: trial ? true : null };
  } finally {
    await removeUnpacked(scratch);
  }
}

function realPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realPath(dirname(path)), basename(path));
}
