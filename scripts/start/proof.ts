import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { isWithin } from '../../shared/policy.js';
import type { AdminApi, Job } from './api.js';
import { compareTrees, type Comparison } from './compare.js';
import { startErrors } from './errors.js';
import type { LocalDevice } from './setup.js';

const SOURCE = 'npm-start';
const DIFFERENCES_SHOWN = 10;

export interface Subject {
  api: AdminApi;
  device: LocalDevice;
  path: string;
  /** Our own state, which would otherwise be backed up into itself. */
  leaveOut: string[];
}

function ownFoldersIn({ path, leaveOut }: Subject): string[] {
  return [...new Set(leaveOut)].filter((folder) => isAbsolute(folder) && isWithin(path, folder));
}

/** Points one source of the device at the path, leaving its others alone, and runs a backup. */
export async function backUp(subject: Subject): Promise<Job> {
  const { api, device, path } = subject;
  const exclude = ownFoldersIn(subject).map((folder) => folder.replace(/[*?[\\]/g, '\\$&'));
  const { sources } = await api.call<{ sources: { name: string }[] }>('GET', device.route());
  const ours = { name: SOURCE, plugin: 'files', config: { paths: [path], exclude } };
  await api.call('PATCH', device.route(), {
    sources: [...sources.filter(({ name }) => name !== SOURCE), ours],
  });
  return api.runJob('backup', device.route('/run'));
}

/** Restores the backup through the coordinator, compares it with the original, and deletes the copy. */
export async function proveRestore(subject: Subject, backup: Job, began: Date): Promise<Comparison> {
  const { api, device, path } = subject;
  const snapshot = backup.snapshots.find(({ source }) => source === SOURCE)?.id;
  const folder = (await api.runJob('restore', device.route('/restore'), { snapshot })).restored_to!;
  const comparison = await compareTrees(path, join(folder, path), {
    leaveOut: ownFoldersIn(subject),
    since: began,
  });
  if (comparison.differing.length > 0) {
    throw startErrors.start_restore_differs(folder, comparison.differing.slice(0, DIFFERENCES_SHOWN));
  }
  // Read-only folders come back read-only.
  execFileSync('chmod', ['-R', 'u+rwX', folder]);
  rmSync(folder, { recursive: true });
  return comparison;
}
