import { expect, test } from 'vitest';
import { filesSource, folderWith, TestDevice, useFleet } from '../harness/device.js';
import { until } from '../harness/processes.js';

const fleet = useFleet('folder');

test('a schedule alone gets a device backed up', async () => {
  const device = await TestDevice.start(fleet, [filesSource('data', folderWith({ a: 'a' }))]);
  await device.call('PATCH', '', { schedule: '* * * * *' });
  expect(await until(async () => (await device.snapshots())[0])).toMatchObject({
    source: 'data',
    complete: true,
  });
});
