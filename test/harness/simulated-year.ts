import { expect } from 'vitest';
import { countDevices, listDevices } from '../../coordinator/fleet/device-lists.js';
import { queueDueBackups } from '../../coordinator/scheduling/scheduler.js';
import { DAY, MINUTE } from '../../shared/clock.js';
import type { Rig } from './coordinator-rig.js';
import { startBackups, succeed, type ApiDevice } from './fleet-life.js';

export const EVERYDAY_SCHEDULES = ['0 2 * * *', '0 3 * * 1', '0 2 * * 1-5', '0 9-17 * * 1-5', '0 2 1,15 * *'];

const RUN_TIME = 10 * MINUTE;

/**
 * Lives through `days` with the real scheduler, jobs and database. For each schedule one device keeps it
 * throughout, and one more stops on each of `stopDays`. Gives how many runs there were.
 */
export async function liveThrough(rig: Rig, days: number, stopDays: number[]) {
  const { clock } = rig;
  // These runs report no progress, so the rig's coordinator would take an ordinary lease away.
  const context = { ...rig.context, timing: { ...rig.context.timing, lease: DAY } };
  const start = new Date('2027-01-01T00:00:00Z').getTime();
  clock.time = new Date(start);
  const scope = { tenant_id: await rig.addTenant() };
  const stops = new Map<string, number>();
  for (const schedule of EVERYDAY_SCHEDULES) {
    for (const day of [Infinity, ...stopDays]) {
      stops.set(await rig.addDevice({ schedule, tenant: scope.tenant_id }), start + day * DAY);
    }
  }
  const isWorking = (id: string) => clock.now().getTime() < stops.get(id)!;
  const staleIds = async () =>
    (await listDevices(context, scope, { state: 'stale', limit: 100 })).items.map(({ _id }) => _id);
  const read = (id: string) => rig.api.get<ApiDevice>(`/api/devices/${id}`);
  const deadlines = new Map<string, number>();
  const gone: string[] = [];

  /** Only a success undoes staleness, so looking just before each one misses nothing. */
  async function advanceTo(time: number) {
    for (const [id, deadline] of [...deadlines].sort(([, a], [, b]) => a - b)) {
      if (deadline >= time) break;
      clock.time = new Date(deadline);
      expect((await read(id)).state).toBe('compliant');
      expect(await staleIds()).not.toContain(id);
      clock.advance(1);
      expect((await read(id)).state).toBe('stale');
      deadlines.delete(id);
      gone.push(id);
    }
    clock.time = new Date(time);
  }

  let runs = 0;
  for (;;) {
    const next = await context.db.devices.findOne(scope, { sort: { next_due_at: 1 } });
    if (next!.next_due_at!.getTime() > start + days * DAY) break;
    for (const [id, stop] of stops) {
      if (stop > next!.next_due_at!.getTime() || deadlines.has(id) || gone.includes(id)) continue;
      deadlines.set(id, Date.parse((await read(id)).stale_at!));
    }
    await advanceTo(next!.next_due_at!.getTime());
    await queueDueBackups(context);
    const pending = await context.db.jobs.find({ state: 'pending' }).toArray();
    const started = await startBackups(
      context,
      pending.filter(({ device_id }) => isWorking(device_id)),
    );
    await advanceTo(clock.now().getTime() + RUN_TIME);
    expect((await staleIds()).sort()).toEqual(gone.sort());
    await Promise.all(started.map((job) => succeed(context, job)));
    runs += started.length;
  }
  const kinds = EVERYDAY_SCHEDULES.length;
  expect(await countDevices(context, scope)).toMatchObject({
    compliant: kinds,
    stale: kinds * stopDays.length,
  });
  return runs;
}
