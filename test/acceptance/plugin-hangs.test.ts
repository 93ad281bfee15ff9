import { describe, expect, test } from 'vitest';
import { filesSource, folderWith, useFleet } from '../harness/device.js';
import { isAlive, until } from '../harness/processes.js';
import { deviceWithFaulty, faultySource } from '../plugins/faulty.js';

describe('in a step with a time limit', () => {
  const fleet = useFleet('folder');

  test('a plugin that blocks its event loop is killed and resumed, and the other sources are saved', async () => {
    const { source, isPaused } = faultySource('spins', { archive_seconds: 1 });
    const device = await deviceWithFaulty(fleet, [source, filesSource('good', folderWith({ a: 'a' }))]);
    const id = await device.queueBackup();
    const error = await until(async () => (await fleet.coordinator.api.job(id)).error);
    expect(error).toMatch(/^spins: .*hung in the archive step/);
    expect(await device.snapshots()).toMatchObject([{ source: 'good' }]);
    expect([isPaused(), isAlive(device.agent.pid)]).toEqual([false, true]);
  });
});

describe('in a step with no limit', () => {
  const fleet = useFleet('folder', { BKP_LEASE_SECONDS: '10' });

  test('a plugin that blocks its event loop loses the lease, is resumed, and does not starve the others', async () => {
    const { source, isPaused } = faultySource('spins');
    const device = await deviceWithFaulty(fleet, [source, filesSource('good', folderWith({ a: 'a' }))]);
    const id = await device.queueBackup();
    expect(await until(async () => (await device.snapshots())[0])).toMatchObject({ source: 'good' });
    await fleet.coordinator.api.post(`/api/jobs/${id}/cancel`);
    await until(() => !isPaused() && device.agent.jobProcesses().length === 0);
    expect(isAlive(device.agent.pid)).toBe(true);
  });
});
