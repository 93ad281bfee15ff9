import { expect, test } from 'vitest';
import { getDevice } from '../../coordinator/fleet/devices.js';
import { queueBackup } from '../../coordinator/jobs/queue.js';
import { leaseReaper } from '../../coordinator/jobs/reaper.js';
import { MAX_ATTEMPTS } from '../../coordinator/margins.js';
import { queueDueBackups } from '../../coordinator/scheduling/scheduler.js';
import { DAY, HOUR } from '../../shared/clock.js';
import { ScriptedAgent } from '../harness/coordinator-client.js';
import { useRig } from '../harness/coordinator-rig.js';

const rig = useRig();
const stateOf = async (device: string) =>
  (await rig.api.get<{ state: string }>(`/api/devices/${device}`)).state;

async function anHourWithoutProgress() {
  const reap = leaseReaper(rig.context);
  rig.clock.advance(HOUR);
  await reap();
}

test('a run that hangs on a device that stays online ends as failed', async () => {
  const { agent, link, lease } = await rig.startBackup();
  const inAYear = new Date(rig.clock.now().getTime() + 365 * DAY);
  await rig.context.db.agents.updateOne({ _id: agent.agentId }, { $set: { last_heartbeat_at: inAYear } });
  for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
    await anHourWithoutProgress();
    await link.settle();
  }
  expect(await rig.api.job(lease.jobId)).toMatchObject({
    state: 'failed',
    error_code: 'attempt_hung',
    attempts: MAX_ATTEMPTS,
  });
  expect(await stateOf(agent.deviceId)).toBe('failing');
});

test('a run cut by sleep is taken up again, more often than one that fails', async () => {
  const started = await rig.startBackup();
  const { agent } = started;
  let { link, lease } = started;
  for (let night = 0; night <= MAX_ATTEMPTS; night++) {
    link.drop();
    await anHourWithoutProgress();
    link = await agent.connect({ leases: [lease] });
    lease = (await link.next('job')).lease!;
  }
  await agent.commit(lease, await agent.upload(lease, 'content'));
  await link.report(lease);
  expect((await rig.api.job(started.lease.jobId)).state).toBe('succeeded');
});

test('a device that sleeps through its next occurrence is not failing, and runs once on its return', async () => {
  const { agent, link, lease } = await rig.startBackup();
  link.drop();
  const waiting = await rig.run(agent.deviceId);
  await anHourWithoutProgress();
  expect((await rig.api.job(lease.jobId)).state).toBe('canceled');
  expect(await stateOf(agent.deviceId)).toBe('never_backed_up');
  expect((await (await agent.connect()).next('job')).lease?.jobId).toBe(waiting.id);
});

test("a revoked agent's job is queued again at once, for the device's next agent", async () => {
  const { agent, link, lease } = await rig.startBackup();
  link.drop();
  await rig.api.post(`/api/agents/${agent.agentId}/revoke`);
  expect((await rig.api.job(lease.jobId)).state).toBe('pending');
  const successor = await ScriptedAgent.enroll(await rig.tokenFor(agent.deviceId));
  expect((await (await successor.connect()).next('job')).lease?.jobId).toBe(lease.jobId);
});

test('a device that is deleted in mid-tick, or while a run is asked for, is left no job', async () => {
  const { db } = rig.context;
  const [scheduled, onDemand] = [await rig.addDevice({ schedule: '0 2 * * *' }), await rig.addDevice()];
  const seen = await getDevice(rig.context, {}, onDemand);
  await rig.api.call('DELETE', `/api/devices/${onDemand}`);
  await queueBackup(rig.context, seen);

  const jobs = Object.create(db.jobs) as typeof db.jobs;
  jobs.insertMany = async (...given) => {
    await rig.api.call('DELETE', `/api/devices/${scheduled}`);
    return db.jobs.insertMany(...given);
  };
  rig.clock.advance(DAY);
  await queueDueBackups({ ...rig.context, db: { ...db, jobs } });
  const left = await db.jobs.find({ device_id: { $in: [scheduled, onDemand] } }).toArray();
  expect(left.map(({ state }) => state)).toEqual(['canceled', 'canceled']);
});
