import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { filesSource, folderWith, TestDevice, useFleet } from '../harness/device.js';
import { isAlive } from '../harness/processes.js';
import { PROJECT } from '../harness/programs.js';

const fleet = useFleet('MinIO', { BKP_LEASE_SECONDS: '10' });

test('a job that freezes loses its lease, is killed, and is tried again', async () => {
  const device = await TestDevice.start(fleet, [filesSource('data', folderWith({ a: 'a' }))]);
  const held = fleet.gate.holdAfter(0);
  const jobId = await device.queueBackup();
  await held;
  const frozen = device.agent.jobProcesses()[0]!;
  process.kill(frozen, 'SIGSTOP');
  fleet.gate.open({ drop: true });

  expect(await fleet.coordinator.api.finishedJob(jobId)).toMatchObject({ state: 'succeeded' });
  expect(isAlive(frozen)).toBe(false);
  await device.restic('check', '--read-data');
});

test('a process whose agent is gone ends, even with its event loop hung', async () => {
  const script = `
    new (require('node:worker_threads').Worker)(process.argv[1], { workerData: process.pid })
      .on('online', () => { for (;;); });`;
  const watchdog = join(PROJECT, 'dist/agent/jobs/watchdog.js');
  const hung = spawn(process.execPath, ['-e', script, watchdog], { detached: true, stdio: 'ignore' });
  onTestFinished(() => void hung.kill('SIGKILL'));
  expect(await once(hung, 'exit')).toEqual([null, 'SIGKILL']);
});
