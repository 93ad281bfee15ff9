import { beforeEach, expect, test } from 'vitest';
import { newId } from '../../coordinator/database/ids.js';
import { queueDueBackups } from '../../coordinator/scheduling/scheduler.js';
import { DAY } from '../../shared/clock.js';
import { useRig } from '../harness/coordinator-rig.js';

const rig = useRig();
const NIGHTLY = { schedule: '0 2 * * *' };

beforeEach(() => {
  rig.clock.time = new Date('2030-01-01T00:00:00Z');
});

function tickAt(time: string) {
  rig.clock.time = new Date(time);
  return queueDueBackups(rig.context);
}

const jobsOf = (device_id: string) => rig.context.db.jobs.countDocuments({ device_id });
const finishJobs = (device_id: string) =>
  rig.context.db.jobs.updateMany({ device_id }, { $set: { state: 'succeeded' } });
const nextDue = async (device: string) =>
  (await rig.api.get<{ next_due_at: string | null }>(`/api/devices/${device}`)).next_due_at;

test('a device is queued at the first tick from its occurrence on, and never before', async () => {
  const device = await rig.addDevice(NIGHTLY);
  await tickAt('2030-01-01T01:59:59.999Z');
  expect(await jobsOf(device)).toBe(0);
  await tickAt('2030-01-01T02:00:00Z');
  expect(await jobsOf(device)).toBe(1);
  expect(await nextDue(device)).toBe('2030-01-02T02:00:00.000Z');
});

test('five days of downtime are caught up once', async () => {
  const device = await rig.addDevice(NIGHTLY);
  await tickAt('2030-01-06T12:00:00Z');
  await finishJobs(device);
  await tickAt('2030-01-06T12:00:30Z');
  expect(await jobsOf(device)).toBe(1);
});

test("a week's occurrences are absorbed by the backup that is pending", async () => {
  const device = await rig.addDevice(NIGHTLY);
  for (let day = 1; day <= 7; day++) await tickAt(`2030-01-0${day}T02:00:10Z`);
  expect(await jobsOf(device)).toBe(1);
  expect(await nextDue(device)).toBe('2030-01-08T02:00:00.000Z');
});

test('a run by hand counts as the last queuing', async () => {
  const device = await rig.addDevice(NIGHTLY);
  rig.clock.advance(DAY / 2);
  await rig.run(device);
  await finishJobs(device);
  await queueDueBackups(rig.context);
  expect(await jobsOf(device)).toBe(1);
});

test('a new schedule counts from when it was set, and the same one saved again changes nothing', async () => {
  const device = await rig.addDevice(NIGHTLY);
  const save = (schedule: string | null) => rig.api.call('PATCH', `/api/devices/${device}`, { schedule });
  rig.clock.advance(DAY / 2);
  await save('0  2 * * *');
  expect(await nextDue(device)).toBe('2030-01-01T02:00:00.000Z');
  await save('0 3 * * *');
  expect(await nextDue(device)).toBe('2030-01-02T03:00:00.000Z');
  await save(null);
  expect(await nextDue(device)).toBeNull();
});

test('an occurrence is not queued again after a crash in mid-tick, even if its job has run', async () => {
  const device = await rig.addDevice(NIGHTLY);
  await tickAt('2030-01-01T02:00:10Z');
  await finishJobs(device);
  await rig.context.db.devices.updateOne(
    { _id: device },
    { $set: { next_due_at: new Date('2030-01-01T02:00Z') } },
  );
  await tickAt('2030-01-01T02:00:40Z');
  expect(await jobsOf(device)).toBe(1);
});

test('two coordinators that tick together queue each of more than a batch of devices once', async () => {
  const { devices, jobs } = rig.context.db;
  const tenant_id = await rig.addTenant();
  const model = await devices.findOne({ _id: await rig.addDevice({ ...NIGHTLY, tenant: tenant_id }) });
  const ids = Array.from({ length: 5100 }, newId);
  await devices.insertMany(ids.map((_id) => ({ ...model!, _id, name: _id })));

  await Promise.all([tickAt('2030-01-01T02:00:10Z'), tickAt('2030-01-01T02:00:10Z')]);
  expect(await jobs.countDocuments({ tenant_id })).toBe(ids.length + 1);
  expect(await devices.countDocuments({ next_due_at: { $lte: rig.clock.now() } })).toBe(0);
});
