import assert from 'node:assert/strict';
import { linkSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../../harness/processes.js';
import { printTable } from '../results.js';
import { cpuUsed, duration, LARGE, number, timed, withFleet, worstLatency, type Fleet } from './bench.js';
import { idsIn } from './requests.js';

const ROWS = 50_000;
const REPOSITORIES = 1000;
const OBJECTS_EACH = 1000;

/** What has to take longer in a larger fleet, and what that costs everyone else. */
export function benchBulk(seeds: string) {
  return withFleet(seeds, LARGE, async (fleet) => {
    const { coordinator, db } = fleet;
    const { api } = coordinator;
    const { tenant, profile } = await idsIn(fleet);
    const rows: string[][] = [];
    const time = async (name: string, work: () => Promise<unknown>) => {
      const working = timed(work);
      const [cpu, worst] = await Promise.all([
        cpuUsed(fleet.pids, () => working),
        worstLatency(fleet, working),
      ]);
      rows.push([name, duration(await working), cpu.map(duration).join(' / '), duration(worst)]);
    };
    // Not parsed, which would hold up this process's own questions.
    const drain = async (method: string, path: string, body?: unknown) => {
      const response = await api.fetch(method, path, body);
      assert(response.ok, `${path} answered ${response.status}`);
      await response.body!.pipeTo(new WritableStream());
    };

    await time(`Export ${number(LARGE)} devices`, () => drain('GET', '/api/devices/export'));
    const lines = Array.from(
      { length: ROWS },
      (_, n) => `Customer ${1 + (n % 100)},new-${n},${n % 60} 2 * * *,/home;/etc\n`,
    );
    const sheet = Buffer.from(`customer,name,schedule,paths\n${lines.join('')}`);
    await time(`Import ${number(ROWS)} rows, with tokens`, () =>
      drain('POST', '/api/devices/import?enroll=true', sheet),
    );
    assert.equal(await db.devices.countDocuments(), LARGE + ROWS);
    const members = await db.devices.countDocuments({ profile_id: profile });
    await time(`Change a profile of ${number(members)} devices`, () =>
      drain('PATCH', `/api/profiles/${profile}`, { schedule: '@hourly' }),
    );

    const objects = fillStorage(join(coordinator.stateDir, 'storage', tenant));
    await time(`Sample ${number(objects)} objects in a folder`, async () => {
      await drain('POST', '/api/storage/sample');
      await until(() => db.samples.findOne({ tenant_id: tenant, objects }));
    });
    await time('Copy the database to storage', () => copyDatabase(fleet));
    printTable(['Bulk work', 'Time', 'CPU, coordinator / mongod', 'Slowest API answer meanwhile'], rows);
  });
}

async function copyDatabase({ coordinator }: Fleet) {
  const { copy_problem } = await coordinator.api.post<{ copy_problem: unknown }>('/api/recovery/copy');
  assert.equal(copy_problem, null);
}

/** Links to one file in each repository, which are made and removed several times faster than files. */
function fillStorage(customer: string) {
  for (let repository = 0; repository < REPOSITORIES; repository++) {
    const folders = Array.from({ length: 16 }, (_, n) =>
      join(customer, String(repository), 'data', String(n)),
    );
    for (const folder of folders) mkdirSync(folder, { recursive: true });
    const first = join(folders[0], '0');
    writeFileSync(first, 'a pack');
    for (let n = 1; n < OBJECTS_EACH; n++) linkSync(first, join(folders[n % 16], String(n)));
  }
  return REPOSITORIES * OBJECTS_EACH;
}
