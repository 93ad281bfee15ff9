import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { watchFleet } from '../../../coordinator/alerts/watch.js';
import { RecentFigures } from '../../../coordinator/capacity/recent-figures.js';
import type { Context } from '../../../coordinator/context.js';
import { collectionsOf } from '../../../coordinator/database/collections.js';
import { connectDatabase, locateDatabase } from '../../../coordinator/database/open.js';
import { updatePlatformSettings } from '../../../coordinator/fleet/platform-settings.js';
import { readSettings } from '../../../coordinator/settings.js';
import { Teardown } from '../../../coordinator/teardown.js';
import { DAY } from '../../../shared/clock.js';
import { mongodOf } from '../../harness/mongo.js';
import { tool } from '../../harness/programs.js';
import { printTable } from '../results.js';
import { cpuMilliseconds, duration, LARGE, number, seedOf, timed } from './bench.js';

/** What a pass of the watch costs when a whole fleet has fallen silent, and when nothing has changed. */
export async function benchAlerts(seeds: string) {
  const stateDir = mkdtempSync(join(tmpdir(), 'bkp-'));
  const log = pino({ level: 'warn' });
  const teardown = new Teardown(log);
  try {
    execFileSync('cp', ['--archive', `${seedOf(seeds, LARGE)}/.`, stateDir]);
    const settings = readSettings({ BKP_STATE_DIR: stateDir, BKP_MONGOD: tool('mongod') });
    const database = await connectDatabase(await locateDatabase(settings, log, teardown));
    teardown.add(() => database.client.close());
    const later = new Date(Date.now() + 10 * DAY);
    const context = {
      db: collectionsOf(database),
      log,
      clock: { now: () => later },
      timing: settings.timing,
    };
    await timePasses(context, [process.pid, mongodOf(stateDir)!]);
  } finally {
    await teardown.run();
    rmSync(stateDir, { recursive: true });
  }
}

async function timePasses(context: Context, pids: number[]) {
  const { db, clock } = context;
  // No maintenance has run in the days that were skipped, so every lock would be behind too.
  await updatePlatformSettings(context, { lock_floor_days: 0 });
  const channel = { _id: 'a', tenant_id: null, name: 'All', recipients: [], news_in: 0, told_up_to: null };
  await db.channels.insertOne({ ...channel, transport: 'email', created_at: clock.now() });
  const freeSpace = () => Promise.resolve({ basis: 'none', bytes: null, explanation: '' } as const);
  const recentFigures = new RecentFigures(context);

  const rows: string[][] = [];
  for (const name of [
    `${number(LARGE)} devices have been silent for ten days`,
    'Nothing has changed since',
  ]) {
    const before = pids.map(cpuMilliseconds);
    const time = await timed(() => watchFleet({ ...context, freeSpace, recentFigures }));
    rows.push([name, duration(time), ...pids.map((pid, at) => duration(cpuMilliseconds(pid) - before[at]))]);
  }
  printTable(['A pass of the watch', 'Time', "Coordinator's CPU", "mongod's CPU"], rows);
  const messages = await db.deliveries.find().toArray();
  assert.equal(messages.length, 1);
  console.log(`One message: ${messages[0].subject}`);
}
