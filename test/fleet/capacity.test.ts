import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sample, type ApiEstimate } from '../harness/capacity.js';
import { filesSource, folderWith, TestDevice, useFleet } from '../harness/device.js';
import { until } from '../harness/processes.js';

const fleet = useFleet('folder');

/** Twice a month, so that two runs are the month that was projected. */
const SCHEDULE = '0 2 1,15 * *';
const MONTHS = 2;

test('with a folder that changes at a steady rate, the raw projection is within 10% of what storage gains', async () => {
  const { api } = fleet.coordinator;
  const data = folderWith({ 'photos/old': 2_000_000, 'logs/0': '', 'db/table': 100_000 });
  const device = await TestDevice.start(fleet, [filesSource('data', data)]);
  const occupied = async () => (await sample(api, `?tenant=${fleet.tenant}`)).bytes;
  let runs = 0;
  function changeAndBackUp() {
    writeFileSync(join(data, 'db/table'), randomBytes(100_000));
    writeFileSync(join(data, `logs/${++runs}`), randomBytes(30_000).toString('hex'));
    return device.backUp();
  }

  for (let run = 0; run < 2; run++) await changeAndBackUp();
  const query = new URLSearchParams({ device_id: device.id, schedule: SCHEDULE });
  const estimate = await api.get<ApiEstimate>(`/api/storage/estimate?${query.toString()}`);
  const before = await occupied();
  for (let run = 1; run < 2 * MONTHS; run++) await changeAndBackUp();
  const last = await changeAndBackUp();
  const after = await occupied();
  expect(Math.abs((estimate.raw.months_1 * MONTHS) / (after - before) - 1)).toBeLessThan(0.1);

  // The three figures differ: the working copy has one table and plain logs, storage every table and packed logs.
  await until(async () => (await device.view()).working_copy_bytes === 2_100_000 + runs * 60_000);
  expect(after).toBeGreaterThan(2_000_000 + runs * 130_000);
  expect(estimate.steady_state_parts.full_version! / 2_160_000).toBeCloseTo(1, 1.5);

  const folders = ['db', 'logs'].map((name) => ({ source: 'data', path: join(data, name) }));
  expect(await api.get(`/api/jobs/${last.id}/growth`)).toMatchObject({
    bytes_stored: last.bytes_stored,
    folders,
  });
  expect(await device.call('GET', '/growth')).toMatchObject({ folders });
});
