import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { filesSource, folderWith, TestDevice, useFleet } from '../harness/device.js';
import { isAlive, until } from '../harness/processes.js';
import { scratchFolder } from '../harness/scratch.js';
import { deviceWithFaulty, faultySource } from './faulty.js';

const fleet = useFleet('folder');

test('a plugin that throws or crashes fails alone, is resumed, and leaks no secret', async () => {
  const faulty = ['throws', 'exits', 'throws from a timer'].map((fault) => faultySource(fault));
  const missing = filesSource('missing', join(scratchFolder(), 'absent'));
  const good = filesSource('good', folderWith({ a: 'a' }));
  const device = await deviceWithFaulty(fleet, [missing, ...faulty.map(({ source }) => source), good]);

  const job = await device.backUp();
  expect(job).toMatchObject({ state: 'failed', snapshots: [{ source: 'good' }] });
  expect(job.error!.split('\n')).toEqual([
    expect.stringMatching(/^missing: .*does not exist/),
    'throws: The archive step failed: refused [secret]',
    expect.stringMatching(/^exits: .*exit code 7/),
    expect.stringMatching(/^throws from a timer: .*stray \[secret\]/),
  ]);
  expect(faulty.map(({ isPaused }) => isPaused())).toEqual([false, false, false]);
  expect(existsSync(join(device.agent.folder, 'scratch/backup'))).toBe(false);
  expect(device.agent.output).toContain("password: '[secret]'");
  expect(device.agent.output).not.toContain('horse');
  expect(isAlive(device.agent.pid)).toBe(true);

  const log = await fleet.coordinator.api.get<{ attempts: { lines: object[] }[] }>(`/api/jobs/${job.id}/log`);
  expect(log.attempts[0]!.lines).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ source: 'exits', message: 'Using [secret]' }),
      expect.objectContaining({ source: 'good', message: expect.stringMatching(/^Saved snapshot/) }),
    ]),
  );
  expect(JSON.stringify(log)).not.toContain('horse');
});

test('a command runs only once the policy allows it, dies with its job, and "after" still runs', async () => {
  const folder = scratchFolder();
  const config = {
    before: `echo before >> ${folder}/log`,
    command: `sleep 600 & echo $! > ${folder}/pid; wait`,
    after: `echo after >> ${folder}/log`,
  };
  const flags = ['--allow-command', config.before, '--allow-command', config.command];
  const device = await TestDevice.start(fleet, [{ name: 'slow', plugin: 'command', config }], flags);
  expect(await device.backUp()).toMatchObject({
    error_code: 'policy_forbids',
    error: expect.stringContaining('echo after'),
  });
  expect(existsSync(`${folder}/log`)).toBe(false);

  device.agent.editState('policy.json', { commands: Object.values(config) });
  await device.queueBackup();
  const read = (name: string) =>
    existsSync(join(folder, name)) ? readFileSync(join(folder, name), 'utf8') : '';
  const sleeper = await until(() => Number(read('pid')));
  // Not even a policy that has been tightened since may keep the source paused.
  device.agent.editState('policy.json', { commands: [] });
  process.kill(device.agent.jobProcesses()[0]!, 'SIGKILL');
  await until(() => !isAlive(sleeper) && read('log').includes('after'));
  expect(read('log')).toBe('before\nafter\n');
  expect(await device.snapshots()).toEqual([]);
});

test('a line that is allowed for restoring runs only in a live restore', async () => {
  const restored = join(scratchFolder(), 'restored');
  const config = { command: 'echo data', restore_command: `cat > ${restored}` };
  const flags = ['--allow-command', config.command, '--allow-restore-command', config.restore_command];
  const source = { name: 'dump', plugin: 'command', config };
  const misused = ['before', 'command', 'after'].map((key) => ({
    ...source,
    name: key,
    config: { ...config, [key]: config.restore_command },
  }));
  const device = await TestDevice.start(fleet, [source, ...misused], flags);
  const job = await device.backUp();
  expect(job).toMatchObject({ state: 'failed', snapshots: [{ source: 'dump' }] });
  expect(job.error!.match(/does not allow running the command "cat/g)).toHaveLength(misused.length);

  const live = () => device.restore({ snapshot: job.snapshots[0]!.id, live: true, overwrite: true });
  expect(await live()).toMatchObject({ state: 'failed', error: expect.stringContaining('live_restores') });
  expect(existsSync(restored)).toBe(false);

  device.agent.editState('policy.json', { live_restores: ['command'] });
  expect(await live()).toMatchObject({ state: 'succeeded' });
  expect(readFileSync(restored, 'utf8')).toBe('data\n');
});
