import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { afterEach, expect, test } from 'vitest';
import { describeTree } from '../harness/compare.js';
import { filesSource, folderWith, TestDevice, useFleet } from '../harness/device.js';
import { isAlive, until } from '../harness/processes.js';
import { scratchFolder } from '../harness/scratch.js';

const fleet = useFleet('MinIO');
afterEach(() => fleet.gate.open({ drop: true }));

/** Enough for more than one pack. */
const LARGE = 24 << 20;

/** A device with one snapshot, whose next backup has stored one pack and is held at the second. */
async function deviceInMidRun() {
  const data = folderWith({ earlier: 'earlier' });
  const device = await TestDevice.start(fleet, [filesSource('data', data)]);
  const earlier = (await device.backUp()).snapshots[0]!.id;
  writeFileSync(join(data, 'large'), randomBytes(LARGE));
  const held = fleet.gate.holdAfter(1);
  const jobId = await device.queueBackup();
  await held;

  /** The job succeeds, and stock restic finds no damage, no lock, and both snapshots whole. */
  async function expectRecovery() {
    const job = await fleet.coordinator.api.finishedJob(jobId);
    expect(job).toMatchObject({ state: 'succeeded' });
    expect((await device.snapshots()).map(({ id }) => id)).toEqual([earlier, job.snapshots[0]!.id]);
    const target = scratchFolder();
    await device.restic('check', '--read-data');
    await device.restic('restore', 'latest', '--target', target);
    expect(describeTree(join(target, data))).toEqual(describeTree(data));
    expect(await device.restic('dump', earlier, join(data, 'earlier'))).toBe('earlier');
    return job;
  }
  return { data, device, agent: device.agent, jobId, expectRecovery };
}

test('after kill -9 of the agent its job dies too, and the retry reuses the packs that were stored', async () => {
  const { device, agent, expectRecovery } = await deviceInMidRun();
  const [job] = agent.jobProcesses();
  expect(readFileSync(`/proc/${job}/cmdline`, 'utf8')).not.toContain('paths');
  await agent.stop('SIGKILL');
  await until(() => !isAlive(job!));
  fleet.gate.open({ drop: true });
  agent.start();

  expect(await expectRecovery()).toMatchObject({ attempts: 2 });
  // Uploading again would leave either a blob twice in the index, or a pack outside it.
  const blobs = (await device.restic('list', 'blobs')).trim().split('\n');
  expect(new Set(blobs).size).toBe(blobs.length);
  expect(await device.restic('check')).not.toContain('additional files');
});

test("kill -9 of a job's process leaves the agent up, and the job is retried", async () => {
  const { agent, expectRecovery } = await deviceInMidRun();
  fleet.gate.open({ drop: true });
  process.kill(agent.jobProcesses()[0]!, 'SIGKILL');
  expect(await expectRecovery()).toMatchObject({ attempts: 2 });
});

test('a run rides out kill -9 of the coordinator', async () => {
  const { agent, expectRecovery } = await deviceInMidRun();
  await fleet.coordinator.kill();
  fleet.gate.open();
  await until(() => agent.output.includes('A request failed'));
  await fleet.coordinator.start();
  expect(await expectRecovery()).toMatchObject({ attempts: 1 });
});

test('a result that could not be sent survives kill -9 of the agent, and is delivered once', async () => {
  const { agent, jobId } = await deviceInMidRun();
  await fleet.coordinator.kill();
  fleet.gate.fill();
  await until(async () => (await agent.status()).unsent_results === 1);
  await agent.stop('SIGKILL');
  fleet.gate.open();

  await fleet.coordinator.start();
  agent.start();
  const job = await fleet.coordinator.api.finishedJob(jobId);
  expect(job).toMatchObject({ state: 'failed', error_code: 'storage_full', attempts: 1 });
  await until(async () => (await agent.status()).unsent_results === 0);
});

test('a full bucket fails the run clearly, and the next run works', async () => {
  const data = folderWith({ a: 'a' });
  const device = await TestDevice.start(fleet, [filesSource('data', data)]);
  fleet.gate.fill();
  expect(await device.backUp()).toMatchObject({ state: 'failed', error: expect.stringContaining('is full') });
  fleet.gate.open();
  expect(await device.backUp()).toMatchObject({ state: 'succeeded' });
});

test('an agent that is stopped in mid-run ends cleanly, and takes the job up when it returns', async () => {
  const { data, agent, jobId, expectRecovery } = await deviceInMidRun();
  expect((await agent.status()).jobs).toMatchObject([{ id: jobId, source: 'data', phase: 'archive' }]);
  await until(async () => (await fleet.coordinator.api.job(jobId)).progress?.bytes_done);
  const jobs = agent.jobProcesses();
  expect(await agent.stop()).toBe(0);
  expect(jobs.filter(isAlive)).toEqual([]);

  rmSync(join(data, 'large'));
  fleet.gate.open({ drop: true });
  agent.start();
  await expectRecovery();
});

test('a cancel stops the process and commits nothing, and the next run works', async () => {
  const { device, agent, jobId } = await deviceInMidRun();
  await fleet.coordinator.api.post(`/api/jobs/${jobId}/cancel`);
  await until(() => agent.jobProcesses().length === 0);
  expect(await device.snapshots()).toHaveLength(1);
  fleet.gate.open({ drop: true });
  expect(await device.backUp()).toMatchObject({ state: 'succeeded' });
});
