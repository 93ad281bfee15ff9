import { beforeEach, expect, test } from 'vitest';
import { Admission } from '../../coordinator/jobs/admission.js';
import { cancelJobs } from '../../coordinator/jobs/queue.js';
import { SLOT_CLAIM_LIMIT } from '../../coordinator/margins.js';
import { useRig } from '../harness/coordinator-rig.js';
import { startBackups, succeed } from '../harness/fleet-life.js';

const rig = useRig();
const FAILED = { failures: [{ source: 'home', code: 'broke', message: 'It broke.', permanent: true }] };

const limitPlatform = (max_concurrent_runs: number) =>
  rig.api.call('PATCH', '/api/settings', { max_concurrent_runs });
const jobsIn = (state: 'pending' | 'running') => rig.context.db.jobs.find({ state }).toArray();

beforeEach(async () => {
  await cancelJobs(rig.context, {});
  await limitPlatform(1);
});

async function customerWithQueue(devices: number) {
  const tenant = await rig.addTenant();
  await Promise.all(Array.from({ length: devices }, async () => rig.run(await rig.addDevice({ tenant }))));
  rig.clock.advance(1);
  return tenant;
}

test('a backup waits for a place that an agent on another coordinator holds, and an offline device holds none', async () => {
  await rig.run(await rig.addDevice());
  const first = await rig.startBackup();
  const other = await rig.addCoordinator();
  const agent = await rig.addAgent();
  const waiting = await rig.run(agent.deviceId);
  const link = await agent.with({ address: other.address }).connect();
  await link.settle();
  expect(link.inbox).toEqual([]);

  await first.link.report(first.lease, FAILED);
  expect((await link.next('job')).lease?.jobId).toBe(waiting.id);
  await other.stop();
});

test('no limit holds up a restore, and a cancel frees a place', async () => {
  const { agent, link } = await rig.backedUpAgent();
  const running = await rig.startBackup();
  await rig.run(agent.deviceId);
  await rig.api.post(`/api/devices/${agent.deviceId}/restore`, { snapshot: 'latest' });
  const restore = await link.next('job');
  expect(restore.work?.$case).toBe('restore');
  await link.report(restore.lease!);
  await rig.api.post(`/api/jobs/${running.lease.jobId}/cancel`);
  expect((await link.next('job')).work?.$case).toBe('backup');
});

test('a small customer takes turns with a large one that was queued before it', async () => {
  const [large, small] = [await customerWithQueue(4), await customerWithQueue(2)];
  const served: string[] = [];
  while (served.length < 6) {
    const [job] = await startBackups(rig.context, await jobsIn('pending'));
    served.push(job!.tenant_id);
    await succeed(rig.context, job!);
  }
  expect(served).toEqual([large, small, large, small, large, large]);
});

test("racing coordinators fill the platform's limit and a customer's, and never pass either", async () => {
  await limitPlatform(5);
  const limited = await customerWithQueue(6);
  await rig.api.call('PATCH', `/api/tenants/${limited}`, { max_concurrent_runs: 1 });
  await customerWithQueue(24);
  for (let round = 0; round < 6; round++) {
    const pending = await jobsIn('pending');
    const shares = [0, 1, 2].map((share) => pending.filter((_, position) => position % 3 === share));
    await Promise.all(shares.map((share) => startBackups(rig.context, share)));
    await startBackups(rig.context, await jobsIn('pending'));

    const running = await jobsIn('running');
    expect(running).toHaveLength(5);
    expect(running.filter(({ tenant_id }) => tenant_id === limited).length).toBeLessThanOrEqual(1);
    await Promise.all(running.slice(0, 3).map((job) => succeed(rig.context, job)));
  }
});

test('a place whose coordinator died before it could use it is given to the next', async () => {
  await customerWithQueue(2);
  const [abandoned, next] = await jobsIn('pending');
  await new Admission(rig.context).offer([abandoned!]);
  expect(await startBackups(rig.context, [next!])).toEqual([]);
  rig.clock.advance(SLOT_CLAIM_LIMIT);
  expect(await startBackups(rig.context, [next!])).toHaveLength(1);
});
