import { expect, test } from 'vitest';
import { leaseReaper } from '../../coordinator/jobs/reaper.js';
import { MAX_ATTEMPTS } from '../../coordinator/margins.js';
import { HOUR, MINUTE, SECOND } from '../../shared/clock.js';
import { useRig } from '../harness/coordinator-rig.js';

const rig = useRig();
const failure = (permanent: boolean) => ({ source: 'home', code: 'broke', message: 'It broke.', permanent });

test('however many ask, an offline device has one pending backup, and runs it on its return', async () => {
  const agent = await rig.addAgent();
  const jobs = await Promise.all(Array.from({ length: 10 }, () => rig.run(agent.deviceId)));
  expect(new Set(jobs.map(({ id }) => id)).size).toBe(1);
  expect((await (await agent.connect()).next('job')).lease?.jobId).toBe(jobs[0]!.id);
});

test('one backup may wait behind a running one, and starts only when that has ended', async () => {
  const { agent, link, lease } = await rig.startBackup();
  const waiting = await rig.run(agent.deviceId);
  await link.settle();
  expect(await rig.api.job(waiting.id)).toMatchObject({ state: 'pending' });

  await link.report(lease, { failures: [failure(true)] });
  const next = (await link.next('job')).lease!;
  expect(next.jobId).toBe(waiting.id);
  expect(next.fence).toBeGreaterThan(lease.fence);
});

test('a restore goes ahead of a backup that was queued before it', async () => {
  const { agent, link: earlier } = await rig.backedUpAgent();
  const lent = await rig.addAgent();
  earlier.drop();
  const backup = await rig.run(lent.deviceId);
  const order = { snapshot: 'latest', to_device: lent.deviceId };
  const restore = await rig.api.post(`/api/devices/${agent.deviceId}/restore`, order);

  const link = await lent.connect();
  await link.settle();
  expect(link.inbox).toMatchObject([{ job: { lease: { jobId: restore.id } } }]);
  await link.report((await link.next('job')).lease!);
  expect((await link.next('job')).lease?.jobId).toBe(backup.id);
});

test('a restore does not wait for a running backup', async () => {
  const { agent, link } = await rig.backedUpAgent();
  await rig.run(agent.deviceId);
  await link.next('job');
  await rig.api.post(`/api/devices/${agent.deviceId}/restore`, { snapshot: 'latest' });
  expect((await link.next('job')).work?.$case).toBe('restore');
});

test('a brief disconnect does not abandon a job that is running well', async () => {
  const { agent, link: dropped, lease } = await rig.startBackup();
  const reap = leaseReaper(rig.context);
  dropped.drop();
  // Long enough for the device to count as offline.
  rig.clock.advance(4 * MINUTE);
  await reap();
  const tree = await agent.upload(lease, 'content');
  const link = await agent.connect({ leases: [lease] });
  await agent.commit(lease, tree);
  await link.report(lease);
  expect(await rig.api.job(lease.jobId)).toMatchObject({ state: 'succeeded', attempts: 1 });
});

test("a restarted agent gets its lost job again at once, and the old attempt's result is ignored", async () => {
  const { agent, lease: lost } = await rig.startBackup();
  const link = await agent.connect();
  expect((await link.next('job')).lease).toEqual({ jobId: lost.jobId, fence: lost.fence + 1 });
  await link.report(lost, { failures: [failure(true)] });
  expect(await rig.api.job(lost.jobId)).toMatchObject({ state: 'running', attempts: 2 });
});

test("an agent cannot end another device's job", async () => {
  const { lease } = await rig.startBackup();
  await (await (await rig.addAgent()).connect()).report(lease, { failures: [failure(true)] });
  expect(await rig.api.job(lease.jobId)).toMatchObject({ state: 'running' });
});

test('only progress renews a lease: a job that hangs is withdrawn and tried again', async () => {
  const { link, lease } = await rig.startBackup();
  const reap = leaseReaper(rig.context);
  for (const steps of [1, 2, 2]) {
    rig.clock.advance(4 * MINUTE);
    await reap();
    await link.progress(lease, steps);
    expect(await rig.api.job(lease.jobId)).toMatchObject({ state: 'running', attempts: 1 });
  }
  rig.clock.advance(MINUTE);
  expect((await link.next('cancel')).lease).toEqual(lease);
  expect((await link.next('job')).lease?.jobId).toBe(lease.jobId);
});

test('a passing failure is retried after growing waits, a bounded number of times', async () => {
  const { link, lease: first } = await rig.startBackup();
  let lease = first;
  for (const wait of [10, 40, 160, 640]) {
    await link.report(lease, { failures: [failure(false)] });
    rig.clock.advance(wait * SECOND - 1);
    await link.settle();
    expect(link.inbox).toEqual([]);
    rig.clock.advance(1);
    await link.settle();
    lease = (await link.next('job')).lease!;
  }
  await link.report(lease, { failures: [failure(false)] });
  const job = await rig.api.job(lease.jobId);
  expect(job).toMatchObject({ state: 'failed', attempts: MAX_ATTEMPTS, error: 'home: It broke.' });
});

test('a permanent failure is not retried, and what the agent says is cut to size', async () => {
  const { link, lease } = await rig.startBackup();
  await link.report(lease, { failures: [failure(true)], warnings: ['$state', 'w'.repeat(1 << 20)] });
  const warnings = ['$state', 'w'.repeat(2000)];
  expect(await rig.api.job(lease.jobId)).toMatchObject({ state: 'failed', attempts: 1, warnings });
});

test('a failure after the commit fails the job, rather than being hidden by a retry', async () => {
  const { agent, link, lease } = await rig.startBackup();
  await agent.commit(lease, await agent.upload(lease, 'content'));
  await link.report(lease, { failures: [failure(false)] });
  expect(await rig.api.job(lease.jobId)).toMatchObject({ state: 'failed', error_code: 'broke' });
});

test('a lost job gives way to a backup that is already waiting, so that only one is pending', async () => {
  const { agent, lease } = await rig.startBackup();
  const waiting = await rig.run(agent.deviceId);
  expect((await (await agent.connect()).next('job')).lease?.jobId).toBe(waiting.id);
  expect(await rig.api.job(lease.jobId)).toMatchObject({ state: 'failed', error_code: 'attempt_lost' });
});

test('a backup of a device without sources is no success', async () => {
  const agent = await rig.addAgent({ sources: [] });
  await agent.connect();
  const job = await rig.api.finishedJob((await rig.run(agent.deviceId)).id);
  expect(job).toMatchObject({ state: 'failed', error_code: 'no_sources' });
});

test('a job and its cancel, asked of one coordinator, reach an agent on another', async () => {
  const other = await rig.addCoordinator();
  const agent = await rig.addAgent();
  const link = await agent.with({ address: other.address }).connect();
  await link.settle();

  const job = await rig.run(agent.deviceId);
  const { lease } = await link.next('job');
  await rig.api.post(`/api/jobs/${job.id}/cancel`);
  expect((await link.next('cancel')).lease).toEqual(lease);
  await other.stop();
});

test('a coordinator that was away gives agents time to return before it takes their leases', async () => {
  const { lease } = await rig.startBackup();
  // This one alone sees the hour pass.
  let now = new Date(rig.clock.now().getTime() + HOUR);
  const reap = leaseReaper({ ...rig.context, clock: { now: () => now } });
  await reap();
  expect(await rig.api.job(lease.jobId)).toMatchObject({ state: 'running' });

  now = new Date(now.getTime() + 2 * MINUTE);
  await reap();
  expect(await rig.api.job(lease.jobId)).toMatchObject({ state: 'pending' });
});
