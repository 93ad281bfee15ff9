import { randomBytes } from 'node:crypto';
import { statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readSingleton } from '../../coordinator/database/singletons.js';
import { sliceAllowed } from '../../coordinator/verification/budget.js';
import { DAY, HOUR, MINUTE } from '../../shared/clock.js';
import { useRig } from '../harness/coordinator-rig.js';
import { filesIn, verificationOf } from '../harness/damage.js';
import { until } from '../harness/processes.js';

const rig = useRig();
const setBudget = (verify_bytes_per_day: number) =>
  rig.api.call('PATCH', '/api/settings', { verify_bytes_per_day });

async function deviceWithPacks(count: number) {
  const { agent, link, lease } = await rig.startBackup();
  let tree = '';
  for (let pack = 0; pack < count; pack++)
    tree = await agent.upload(lease, randomBytes(10_000).toString('hex'));
  await agent.commit(lease, tree);
  await link.report(lease);
  link.drop();
  const packs = filesIn(rig.repositoryFolder(agent.deviceId), 'data');
  const bytes = packs.reduce((sum, path) => sum + statSync(path).size, 0);
  return { id: agent.deviceId, bytes, ...verificationOf(rig.api, agent.deviceId) };
}

const noTurnIsRunning = () =>
  until(async () => !(await rig.context.db.repositories.findOne({ verify_claim: { $exists: true } })));

test('devices share the budget in turns, across coordinators, and each read goes on where it stopped', async () => {
  expect(await rig.api.get('/api/verification')).toMatchObject({
    keeps_up: null,
    needed_bytes_per_day: null,
  });
  const [large, small] = [await deviceWithPacks(8), await deviceWithPacks(1)];
  await setBudget(24);
  rig.clock.advance(6 * MINUTE);

  // One turn overspends so small a budget, and nothing more may be read until time has made that up.
  const first = await Promise.race([large, small].map(({ once }) => once(({ last_drill }) => last_drill)));
  expect(first.proven_restorable_at).toBe(rig.clock.now().toISOString());
  const debt = (await readSingleton(rig.context.db, 'verification_debt'))!;
  expect(debt.bytes).toBeGreaterThan(10_000);
  expect(await sliceAllowed(rig.context)).toBe(0);
  expect(await rig.api.get('/api/verification')).toMatchObject({ keeps_up: false, repositories: 1 });

  // The other device is next, though the first may have more to read.
  await setBudget(Math.ceil(debt.bytes) * 8);
  rig.clock.advance(3 * HOUR);
  for (const { once } of [large, small]) await once(({ last_drill }) => last_drill);
  await until(async () => (await sliceAllowed(rig.context)) === 0);
  await noTurnIsRunning();
  const { reading, read_through_at } = await large.status();
  expect(read_through_at).toBeNull();
  expect(reading!.bytes_left).toBeLessThan(large.bytes);

  // A coordinator dies in its turn, and others carry on.
  const verify_claim = { id: 'dead', until: new Date(+rig.clock.now() + MINUTE) };
  await rig.context.db.repositories.updateOne({ _id: large.id }, { $set: { verify_claim } });
  await rig.addCoordinator();
  await setBudget(1_000_000_000);
  rig.clock.advance(2 * MINUTE);
  const done = await large.once((found) => found.read_through_at);
  expect(done).toMatchObject({ read_through_at: reading!.started_at, reading: null, damage: null });
  await small.once((found) => found.read_through_at);
  expect(await rig.api.get('/api/verification')).toMatchObject({
    keeps_up: true,
    repositories: 2,
    overdue: 0,
  });

  // The next day there is a drill, and no new read until 30 days have passed.
  await noTurnIsRunning();
  rig.clock.advance(DAY);
  const drilled = await large.once((found) => found.proven_restorable_at === rig.clock.now().toISOString());
  expect(drilled.read_through_at).toBe(done.read_through_at);
  rig.clock.advance(30 * DAY);
  expect(await large.once((found) => found.read_through_at !== done.read_through_at)).toMatchObject({
    damage: null,
  });
});
