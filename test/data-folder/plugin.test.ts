import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { assertConformance } from '../../plugins/conformance/index.js';
import { findPlugin } from '../../plugins/registry.js';
import { benchHost } from '../../plugins/conformance/host.js';
import { runBackup } from '../../plugins/runner/backup.js';
import { readJson, Site } from '../harness/data-folder.js';
import { TestDevice, useFleet } from '../harness/device.js';

test('it passes the conformance kit', async () => {
  const site = await Site.withWorker({});
  const read = (folder: string) => readFileSync(join(folder, 'a/note.txt'), 'utf8');
  await assertConformance('data-folder', () => ({
    config: site.config,
    seed: () => site.write({ 'a/note.txt': 'hello' }),
    read: () => read(site.data),
    readRestored: (folder) => read(join(folder, site.data)),
    isPaused: () => site.worker.paused,
    setPaused: (paused) => void (site.worker.paused = paused),
    sabotage: () => rmSync(join(site.data, 'a'), { recursive: true }),
  }));
});

test('the entries go into the repository only after the pause has ended', async () => {
  const site = await Site.withWorker();
  const source = { name: 'circus', plugin: 'data-folder', config: site.config };
  const host = benchHost(join(site.folder, 'agent'), (await findPlugin('data-folder'))!);
  const store = async () => ({
    complete: true,
    actions: [...site.worker.actions],
    stored: site.stored().length,
  });
  expect(await runBackup(source, { store, commit: async () => undefined }, host)).toMatchObject({
    actions: ['pause', 'resume'],
    stored: 1,
  });
});

test('a resume that fails is a warning, backups go on meanwhile, and the pause stays ours to undo', async () => {
  const site = await Site.withWorker(undefined, { retention: { mode: 'count', value: 1 } });
  const source = { name: 'circus', plugin: 'data-folder', config: site.config };
  const host = benchHost(join(site.folder, 'agent'), (await findPlugin('data-folder'))!);
  async function warningsOfRun() {
    const warnings: string[] = [];
    const destination = { store: async () => ({ complete: true }), commit: async () => undefined };
    await runBackup(source, destination, { ...host, onWarning: (_, text) => void warnings.push(text) });
    return warnings.join('\n');
  }

  site.worker.faults = { resume: 500 };
  expect(await warningsOfRun()).toContain('to resume it by hand');
  const first = site.stored();
  site.worker.faults = { resume: 'hang up', state: 'hang up' };
  expect(await warningsOfRun()).toMatch(/unreachable.*to resume it by hand/s);
  expect(site.stored()).toEqual([expect.not.stringContaining(first[0])]);

  site.worker.faults = {};
  expect(await warningsOfRun()).toBe('');
  expect([site.worker.paused, host.journal.files()]).toEqual([false, []]);
});

test('a data folder that holds the agent’s own folder is refused', async () => {
  const site = new Site();
  const host = benchHost(join(site.data, 'agent'), (await findPlugin('data-folder'))!);
  const destination = { store: async () => ({ complete: true }), commit: async () => undefined };
  const run = runBackup({ name: 'circus', plugin: 'data-folder', config: site.config }, destination, host);
  await expect(run).rejects.toThrow('the agent’s own folder is inside it');
  expect(site.stored()).toEqual([]);
});

describe('under a real agent and coordinator', () => {
  const fleet = useFleet('folder');

  test('a backup leaves a tarball and a snapshot of its entries, which stock restic restores', async () => {
    const files = { 'scraper/queue.json': '{"paused":false}', 'x.pid': '1' };
    const site = await Site.withWorker(files, {
      patch: { 'scraper/queue.json': { paused: true } },
      retention: { mode: 'count', value: 1 },
    });
    site.write({ 'circus-20200101-030000.tar.gz': 'old' }, site.target);
    const { url, token_file } = site.config.queue!;
    const flags = [
      '--allow-write',
      site.target,
      '--allow-host',
      new URL(url).host,
      '--allow-token-file',
      token_file!,
    ];
    const device = await TestDevice.start(
      fleet,
      [{ name: 'circus', plugin: 'data-folder', config: site.config }],
      flags,
    );

    expect(await device.backUp()).toMatchObject({
      state: 'succeeded',
      warnings: [],
      left_out: ['circus: x.pid (excluded)'],
    });
    expect(site.worker.actions).toEqual(['pause', 'resume']);
    expect(site.stored()).toEqual([expect.not.stringContaining('20200101')]);
    const restored = join(site.folder, 'restored');
    await device.restic('restore', 'latest', '--no-lock', '--target', restored);
    expect(readJson(restored, site.data, 'scraper/queue.json')).toEqual({ paused: true });
    expect(readJson(restored, site.data, '.circus-backup.json')).toMatchObject({
      trigger: 'coordinator',
      left_out: [{ path: 'x.pid' }],
    });
    execFileSync('diff', ['-r', join(restored, site.data), site.untar(join(site.target, site.stored()[0]))]);
  });

  test('without the device owner’s consent, nothing is paused or written', async () => {
    const site = await Site.withWorker();
    const device = await TestDevice.start(fleet, [
      { name: 'circus', plugin: 'data-folder', config: site.config },
    ]);
    expect(JSON.stringify(await device.backUp())).toMatch(/"failed".*policy/s);
    expect([site.worker.polls, site.stored()]).toEqual([0, []]);
  });
});
