import fc from 'fast-check';
import { MongoClient } from 'mongodb';
import { expect, onTestFinished, test } from 'vitest';
import { collectionsOf } from '../../coordinator/database/collections.js';
import { getDevice } from '../../coordinator/fleet/devices.js';
import { queueBackup } from '../../coordinator/jobs/queue.js';
import { queueDueBackups } from '../../coordinator/scheduling/scheduler.js';
import { DAY, HOUR, SECOND } from '../../shared/clock.js';
import { useRig } from '../harness/coordinator-rig.js';
import { anySchedule, anyTime, libraryOccurrences } from '../harness/schedules.js';
import { liveThrough } from '../harness/simulated-year.js';

const rig = useRig();
const DEVICES = 4;
const anyDevice = fc.nat(DEVICES - 1);

const anyStep = fc.record({
  /** One tick, an outage of hours or days, or a jump to within a millisecond of a device's occurrence. */
  wait: fc.oneof(
    fc.constant(30 * SECOND),
    fc.nat(6 * HOUR),
    fc.nat(40 * DAY),
    fc.record({ near: anyDevice, by: fc.integer({ min: -1, max: 1 }) }),
  ),
  byHand: fc.option(anyDevice, { freq: 2 }),
  reschedule: fc.option(fc.tuple(anyDevice, anySchedule), { freq: 2 }),
  /** The devices that are online, and so run what is pending. */
  online: fc.subarray([0, 1, 2, 3]),
});

test('two coordinators queue never early, at the first tick, once after an outage and never a second pending job', async () => {
  const client = await MongoClient.connect(rig.mongo.urlOf('fleet'));
  onTestFinished(() => client.close());
  const coordinators = [rig.context, { ...rig.context, db: collectionsOf(client.db()) }] as const;
  const { db } = rig.context;
  const after = (schedule: string) => libraryOccurrences(schedule, rig.clock.now()).next().getTime();
  const schedules = fc.array(anySchedule, { minLength: DEVICES, maxLength: DEVICES });
  const steps = fc.array(anyStep, { minLength: 12, maxLength: 12 });

  const property = fc.asyncProperty(anyTime, schedules, steps, async (start, schedules, steps) => {
    rig.clock.time = start;
    const model = await Promise.all(
      schedules.map(async (schedule) => ({
        id: await rig.addDevice({ schedule }),
        schedule,
        due: after(schedule),
        jobs: 0,
        pending: false,
      })),
    );
    for (const { wait, byHand, reschedule, online } of steps) {
      const now = rig.clock.now().getTime();
      rig.clock.advance(typeof wait === 'number' ? wait : Math.max(0, model[wait.near]!.due + wait.by - now));
      const asked = byHand === null ? undefined : await getDevice(rig.context, {}, model[byHand]!.id);
      await Promise.all([...coordinators.map(queueDueBackups), asked && queueBackup(coordinators[1], asked)]);

      const jobs = await db.jobs.find().toArray();
      for (const device of model) {
        if (device.due <= rig.clock.now().getTime() || device.id === asked?._id) {
          Object.assign(device, {
            jobs: device.jobs + Number(!device.pending),
            pending: true,
            due: after(device.schedule),
          });
        }
        const own = jobs.filter(({ device_id }) => device_id === device.id);
        expect([own.length, own.filter(({ state }) => state === 'pending').length]).toEqual([
          device.jobs,
          Number(device.pending),
        ]);
      }

      await db.jobs.updateMany(
        { device_id: { $in: online.map((one) => model[one]!.id) } },
        { $set: { state: 'succeeded' } },
      );
      for (const one of online) model[one]!.pending = false;
      if (reschedule) {
        const [device, schedule] = [model[reschedule[0]]!, reschedule[1]];
        await rig.api.call('PATCH', `/api/devices/${device.id}`, { schedule });
        if (schedule !== device.schedule) Object.assign(device, { schedule, due: after(schedule) });
      }
    }
  });
  const clear = async () => void (await Promise.all([db.devices.deleteMany(), db.jobs.deleteMany()]));
  await fc.assert(property.afterEach(clear), { seed: 3, numRuns: 8, endOnFailure: true });
});

test('for six weeks no device that keeps its schedule is ever stale, and each that stops is stale at its stale_at', async () => {
  expect(await liveThrough(rig, 42, [5])).toBeGreaterThan(300);
});
