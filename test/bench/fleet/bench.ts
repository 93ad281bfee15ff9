import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { collectionsOf, type Collections } from '../../../coordinator/database/collections.js';
import { connectDatabase } from '../../../coordinator/database/open.js';
import { TestCoordinator } from '../../harness/coordinator.js';
import { mongodOf } from '../../harness/mongo.js';
import { verdict } from '../results.js';

// What the fleet's benchmarks share.

export const [SMALL, LARGE] = [1000, 100_000];

const SEEDER = join(import.meta.dirname, 'seed.ts');

export interface Fleet {
  coordinator: TestCoordinator;
  db: Collections;
  /** The coordinator's process, and its mongod's. */
  pids: [number, number];
}

/** The state folder of a fleet, made on first use. */
export function seedOf(seeds: string, devices: number) {
  const seed = join(seeds, String(devices));
  if (!existsSync(seed))
    execFileSync(process.execPath, ['--import', 'tsx', SEEDER, seed, `--devices=${devices}`]);
  return seed;
}

/** Runs the built coordinator, with its private mongod, on a copy of a seeded fleet. Seeds are kept in `seeds`. */
export async function withFleet<Result>(
  seeds: string,
  devices: number,
  work: (fleet: Fleet) => Promise<Result>,
  settings: Record<string, string> = {},
) {
  const seed = seedOf(seeds, devices);
  const coordinator = await TestCoordinator.create({ BKP_SCHEDULER_TICK_SECONDS: undefined, ...settings });
  try {
    execFileSync('cp', ['--archive', `${seed}/.`, coordinator.stateDir]);
    execFileSync('sync');
    await coordinator.start();
    const socket = encodeURIComponent(join(coordinator.stateDir, 'mongo/mongod.sock'));
    const database = await connectDatabase(`mongodb://${socket}/?directConnection=true`);
    const pids: Fleet['pids'] = [coordinator.pid!, mongodOf(coordinator.stateDir)!];
    return await work({ coordinator, db: collectionsOf(database), pids }).finally(() =>
      database.client.close(),
    );
  } finally {
    await coordinator.dispose();
  }
}

/** In milliseconds. */
export async function timed(work: () => unknown) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** The longest that the API takes to read the settings while `work` goes on, in milliseconds. */
export async function worstLatency({ coordinator }: Fleet, work: Promise<unknown>) {
  let [worst, working] = [0, true];
  const ended = work.finally(() => (working = false));
  const asking = async () => {
    for (; working; await sleep(20))
      worst = Math.max(worst, await timed(() => coordinator.api.get('/api/settings')));
  };
  await Promise.all([ended, asking()]);
  return worst;
}

/** The CPU time of these processes while `work` goes on, in milliseconds. */
export async function cpuUsed(pids: number[], work: () => Promise<unknown>) {
  const before = pids.map(cpuMilliseconds);
  await work();
  return pids.map((pid, at) => cpuMilliseconds(pid) - before[at]);
}

/** The share of one core that each process uses while `work` goes on. */
export async function coresUsed(pids: number[], work: () => Promise<unknown>) {
  const began = performance.now();
  const used = await cpuUsed(pids, work);
  return used.map((milliseconds) => milliseconds / (performance.now() - began));
}

export function cpuMilliseconds(pid: number) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8')
    .split(') ')
    .at(-1)!
    .split(' ')
    .slice(11, 13);
  return 10 * (Number(user) + Number(system));
}

export const number = (count: number) => Math.round(count).toLocaleString('en');
export const percent = (share: number) => `${(100 * share).toFixed(1)}%`;
export const ratio = (ours: number, baseline: number) => `${(ours / baseline).toFixed(2)}×`;

/** The cells for a ratio and its target. */
export function judged(ours: number, baseline: number, most: number) {
  return [ratio(ours, baseline), verdict(`at most ${most}×`, ours <= most * baseline)];
}

export function duration(milliseconds: number) {
  if (milliseconds >= 1000) return `${(milliseconds / 1000).toFixed(2)} s`;
  return `${milliseconds.toFixed(milliseconds < 10 ? 1 : 0)} ms`;
}
