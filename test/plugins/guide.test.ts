import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { ApiPage } from '../harness/coordinator-api.js';
import { useRig } from '../harness/coordinator-rig.js';
import { TestDevice, type Fleet } from '../harness/device.js';
import { runProgram, until } from '../harness/processes.js';
import { BKP, PROJECT } from '../harness/programs.js';
import { scratchFolder } from '../harness/scratch.js';

const rig = useRig();

const guide = readFileSync(join(PROJECT, 'docs/plugins.md'), 'utf8');
const blocks = (language: string) =>
  [...guide.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'))].map(([, text]) => text!);

test('following the guide, a new source is written, tested, installed, scheduled and restored', async () => {
  const [create, testAndInstall] = blocks('sh');
  const [plugin, fixture] = blocks('js');
  const [home, site] = [scratchFolder(), scratchFolder()];
  const folder = join(home, 'git-bundle');
  const git = (...args: string[]) =>
    execFileSync('git', ['-C', site, ...args], { encoding: 'utf8', stdio: 'pipe' });
  git('init');
  git('-c', 'user.name=A', '-c', 'user.email=a@example.com', 'commit', '--allow-empty', '-m', 'The site');
  const refs = git('for-each-ref');

  // Its clock can be moved, so the schedule need not be waited for.
  const { api } = await rig.addCoordinator({ BKP_SCHEDULER_TICK_SECONDS: '1' });
  const fleet = { coordinator: { api }, tenant: rig.tenant } as Fleet;
  const device = await TestDevice.start(fleet, [], ['--allow-program', 'git']);
  async function type(lines: string, cwd: string) {
    const script = `bkp() { "${process.execPath}" "${BKP}" "$@"; }\n${lines}`;
    const env = { PATH: process.env.PATH, BKP_AGENT_DIR: device.agent.folder };
    const { code, stdout, stderr } = await runProgram('sh', ['-ec', script], { cwd, env });
    expect(code, stdout + stderr).toBe(0);
  }

  await type(create!, home);
  expect(plugin!.split('\n').length).toBeLessThan(35);
  writeFileSync(join(folder, 'index.js'), plugin!);
  writeFileSync(join(folder, 'conformance.js'), fixture!);
  await type(testAndInstall!, folder);
  rmSync(folder, { recursive: true });

  await until(async () => {
    const { items } = await api.get<ApiPage<{ name: string }>>(`/api/plugins?device_id=${device.id}`);
    return items.some(({ name }) => name === 'git-bundle');
  });
  const settings = JSON.parse(blocks('json')[0]!.replace('/srv/site', site));
  const saved = await device.call<{ next_due_at: string; source_warnings: unknown[] }>('PATCH', '', settings);
  expect(saved.source_warnings).toEqual([]);
  rig.clock.time = new Date(saved.next_due_at);
  expect(await until(async () => (await device.snapshots())[0])).toMatchObject({
    source: 'site',
    complete: true,
  });

  const { restored_to } = await device.restore({ snapshot: 'latest' });
  expect(git('ls-remote', '--refs', `${restored_to}/all.bundle`)).toBe(git('ls-remote', '--refs', '.'));

  rmSync(join(site, '.git'), { recursive: true });
  git('init');
  const live = () => device.restore({ snapshot: 'latest', live: true });
  expect(await live()).toMatchObject({ state: 'failed', error: expect.stringContaining('live_restores') });
  expect(git('for-each-ref')).toBe('');
  device.agent.editState('policy.json', { live_restores: ['git-bundle'], restore_paths: [site] });
  expect(await live()).toMatchObject({ state: 'succeeded' });
  expect(git('for-each-ref')).toBe(refs);
  expect(await live()).toMatchObject({
    state: 'failed',
    attempts: 1,
    error: expect.stringContaining('not empty'),
  });
});
