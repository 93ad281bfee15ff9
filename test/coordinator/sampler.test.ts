import { randomUUID } from 'node:crypto';
import { MongoClient } from 'mongodb';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { takeCensus, type Census } from '../../coordinator/capacity/census.js';
import type { CensusTaker } from '../../coordinator/capacity/census-thread.js';
import type { Listing } from '../../coordinator/capacity/listing.js';
import { Sampler } from '../../coordinator/capacity/sampler.js';
import { collectionsOf } from '../../coordinator/database/collections.js';
import { SAMPLE_LEASE, SAMPLE_RETRY } from '../../coordinator/margins.js';
import { readSettings } from '../../coordinator/settings.js';
import { DAY, HOUR, MINUTE } from '../../shared/clock.js';
import { ManualClock } from '../harness/coordinator-rig.js';
import { silentLog, startMongo } from '../harness/mongo.js';
import { until } from '../harness/processes.js';

let mongo: Awaited<ReturnType<typeof startMongo>>;
beforeAll(async () => void (mongo = await startMongo()));
afterAll(() => mongo.stop());

const censusOf = (bytes: number): Census => ({
  total: { bytes, objects: 1 },
  prefixes: new Map(),
  repositories: new Map(),
  unlisted: new Map(),
});

async function emptyFleet() {
  const client = await MongoClient.connect(mongo.urlOf(randomUUID()));
  onTestFinished(() => client.close());
  const [db, clock] = [collectionsOf(client.db()), new ManualClock()];
  clock.time = new Date('2026-03-01T01:00:00Z');
  const context = { db, clock, log: silentLog, timing: readSettings({}).timing };
  return {
    db,
    clock,
    start: (walk: CensusTaker = () => Promise.resolve(censusOf(1))) => new Sampler(context, walk),
    samples: () => db.samples.find().sort({ sampled_at: 1, _id: 1 }).toArray(),
  };
}

/** Walks that end when the test says so. */
function heldWalks() {
  const ends: ((census: Census) => void)[] = [];
  const walk: CensusTaker = (_only, signal) =>
    new Promise((resolve, reject) => {
      ends.push(resolve);
      signal.addEventListener('abort', () => reject(new Error('aborted')));
    });
  return { walk, begun: (position: number) => until(() => ends[position]) };
}

test('three coordinators take one sample a day between them', async () => {
  const { clock, start, samples } = await emptyFleet();
  const walk = vi.fn(() => Promise.resolve(censusOf(1)));
  const samplers = [start(walk), start(walk), start(walk)];
  for (let hour = 0; hour < 3 * 24; hour++) {
    await Promise.all(samplers.map((sampler) => sampler.tick()));
    clock.advance(HOUR);
  }
  const times = (await samples()).map(({ sampled_at }) => sampled_at.toISOString().slice(5, 13));
  expect(times).toEqual(['03-01T01', '03-02T00', '03-03T00', '03-04T00']);
  expect(walk).toHaveBeenCalledTimes(4);
});

test('a start takes a sample only when the newest is over 20 hours old', async () => {
  const { clock, start, samples } = await emptyFleet();
  await start().tick();
  clock.advance(20 * HOUR);
  await start().tick();
  expect(await samples()).toHaveLength(1);
  clock.advance(MINUTE);
  await start().tick();
  expect(await samples()).toHaveLength(2);
});

test('a forced sample is not served by a walk that began before it, and goes on after the wait', async () => {
  const { start, samples } = await emptyFleet();
  const { walk, begun } = heldWalks();
  const sampler = start(walk);
  const ticking = sampler.tick();
  const endFirst = await begun(0);
  expect(await sampler.force({}, 0)).toBe(false);
  expect(await samples()).toEqual([]);
  endFirst(censusOf(1));
  (await begun(1))(censusOf(2));
  await ticking;
  expect(await samples()).toMatchObject([{ bytes: 1 }, { bytes: 2 }]);
});

test('a walk that fails publishes nothing, tells a customer nothing of the storage, and is tried again', async () => {
  const { clock, start, samples } = await emptyFleet();
  const walk = vi.fn<CensusTaker>().mockRejectedValue(new Error('s3://secret-bucket is down'));
  const sampler = start(walk);
  await expect(sampler.force({}, DAY)).rejects.toThrow('secret-bucket is down');
  await expect(sampler.force({ tenant_id: 'acme' }, DAY)).rejects.toThrow(/recorded\. Try again later\.$/);
  walk.mockResolvedValue(censusOf(1));
  await sampler.tick();
  expect(await samples()).toEqual([]);
  clock.advance(SAMPLE_RETRY);
  await sampler.tick();
  expect(await samples()).toHaveLength(1);
});

test('another coordinator takes over from one that froze, whose count is then dropped', async () => {
  const { clock, start, samples } = await emptyFleet();
  const { walk, begun } = heldWalks();
  const frozen = start(walk).tick();
  const wake = await begun(0);
  await until(async () => {
    clock.advance(SAMPLE_LEASE);
    await start().tick();
    return (await samples()).length;
  });
  wake(censusOf(999));
  await frozen;
  expect(await samples()).toMatchObject([{ bytes: 1 }]);
});

test('a walk that a shutdown cuts short is left to the next coordinator at once', async () => {
  const { start, samples } = await emptyFleet();
  const { walk, begun } = heldWalks();
  const stopping = start(walk);
  void stopping.tick();
  await begun(0);
  await stopping.close();
  await start().tick();
  expect(await samples()).toHaveLength(1);
});

test('prefixes are walked in parallel, and the count fails if none can be listed', async () => {
  let begun = 0;
  const listing: Listing = {
    location: 'test',
    level: (folder) => Promise.resolve({ bytes: 1, objects: 1, folders: [`${folder}a/`, `${folder}b/`] }),
    async below() {
      begun++;
      await until(() => begun === 4);
      return { bytes: 10, objects: 1 };
    },
  };
  expect((await takeCensus(listing)).total).toEqual({ bytes: 43, objects: 7 });
  await expect(takeCensus({ ...listing, below: () => Promise.reject(new Error('down')) })).rejects.toThrow(
    'down',
  );
});

test('a repository that cannot be listed keeps its last count, and stops no sample', async () => {
  const { db, start, samples } = await emptyFleet();
  const count = (bytes: number) => ({ bytes, objects: 1 });
  const counted = { found: count(100), signed: count(5) };
  await db.repositories.insertOne({
    _id: 'b',
    device_id: 'b',
    tenant_id: 'a',
    counted,
    signed: count(25),
  } as never);
  const listing: Listing = {
    location: 'test',
    level: (folder) => Promise.resolve({ ...count(0), folders: [`${folder}a/`, `${folder}b/`] }),
    below: (folder) => (folder === 'a/b/' ? Promise.reject(new Error('broken')) : Promise.resolve(count(1))),
  };
  await start(() => takeCensus(listing)).tick();
  expect(await samples()).toMatchObject([{ bytes: 123 }]);
  expect(await db.repositories.findOne()).toMatchObject({
    counted: { found: count(120), signed: count(25) },
  });
});
