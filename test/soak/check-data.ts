import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { JobView } from '../../coordinator/api/routes/job-view.js';
import { describeTree } from '../harness/compare.js';
import type { ApiPage } from '../harness/coordinator-api.js';
import { runProgram } from '../harness/processes.js';
import { tool } from '../harness/programs.js';
import { PAUSE_NUMBER } from './application.js';
import type { Device } from './device.js';
import type { Finding } from './findings.js';
import type { Fleet } from './fleet.js';

/** Stock restic judges a device's repository: every snapshot in it, and so every success. */
export async function checkData(fleet: Fleet, device: Device, successes: JobView[]) {
  const findings: Finding[] = [];
  const report = (kind: Finding['kind'], detail: string) =>
    findings.push({ kind, detail: `${device.name}: ${detail}` });
  const restic = await resticFor(fleet, device);

  const listed = await fleet.call<ApiPage<{ id: string }>>('GET', `${device.route('/snapshots')}&limit=1000`);
  const checked = await restic('check', '--read-data');
  if (checked.code !== 0) report('repository damaged', checked.stdout + checked.stderr);
  const stored = (await restic('list', 'snapshots')).stdout.split('\n').filter(Boolean);
  if (!isDeepStrictEqual(listed.items.map(({ id }) => id).sort(), stored.toSorted()))
    report('catalogue differs from storage', `${listed.items.length} listed, ${stored.length} stored`);

  const pauseOf = new Map<string, number>();
  for (const id of stored) {
    const target = mkdtempSync(join(device.disk.folder, 'restored-'));
    const { code, stderr } = await restic('restore', id, '--target', target);
    const pause = code === 0 ? pauseShownBy(device, target) : undefined;
    if (pause === undefined) report('restores differently', `snapshot ${id} ${stderr}`);
    else pauseOf.set(id, pause);
    rmSync(target, { recursive: true });
  }

  for (const { id, kind, snapshots, restore, restored_to, started_at } of successes) {
    if (kind === 'restore') {
      const pause = pauseShownBy(device, restored_to!);
      if (pause === undefined || pause !== pauseOf.get(restore!.snapshot_id))
        report('restores differently', `restore ${id}`);
    } else if (snapshots.length !== 1 || !stored.includes(snapshots[0].id)) {
      report('success without a snapshot', `job ${id}`);
    } else if (device.application.pauses[pauseOf.get(snapshots[0].id)!]?.at < new Date(started_at!)) {
      report('restores differently', `job ${id} saved a tree from before it began`);
    }
  }
  return { findings, snapshots: stored.length };
}

/** The pause whose tree lies under `target`, identical in every entry. Undefined if none does. */
function pauseShownBy({ application }: Device, target: string) {
  const tree = join(target, application.tree);
  if (!existsSync(join(tree, PAUSE_NUMBER))) return undefined;
  const pause = Number(readFileSync(join(tree, PAUSE_NUMBER), 'utf8'));
  return isDeepStrictEqual(describeTree(tree), application.pauses[pause]?.tree) ? pause : undefined;
}

async function resticFor(fleet: Fleet, device: Device) {
  type Recovery = { repository: string; password: string };
  const { repository, password } = await fleet.call<Recovery>('POST', device.route('/recovery'));
  const env = {
    ...fleet.storage.minio.env,
    RESTIC_REPOSITORY: repository,
    RESTIC_PASSWORD: password,
    RESTIC_CACHE_DIR: join(device.disk.folder, 'restic'),
  };
  return (...words: string[]) => runProgram(tool('restic'), ['--no-lock', ...words], { env });
}
