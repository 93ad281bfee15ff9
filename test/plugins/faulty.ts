import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { TestAgent } from '../harness/agent.js';
import { folderWith, TestDevice, type Fleet } from '../harness/device.js';
import { until } from '../harness/processes.js';

export const FAULTY = join(import.meta.dirname, 'faulty');
export const PASSWORD = 'correct horse battery staple';

/** A source of the faulty plugin, with a service of its own. */
export function faultySource(fault: string, more: object = {}) {
  const folder = folderWith({ data: 'the ledger' });
  return {
    source: { name: fault, plugin: 'faulty', config: { folder, fault, password: PASSWORD, ...more } },
    isPaused: () => existsSync(join(folder, 'paused')),
  };
}

/** A running device that has the faulty plugin, and these sources. */
export async function deviceWithFaulty(fleet: Fleet, sources: object[]) {
  const agent = new TestAgent();
  expect(await agent.bkp(['plugin', 'install', FAULTY])).toMatchObject({ code: 0 });
  const device = await TestDevice.start(fleet, [], [], agent);
  await until(async () =>
    JSON.stringify(await fleet.coordinator.api.get(`/api/plugins?device_id=${device.id}`)).includes(
      '"faulty"',
    ),
  );
  await device.call('PATCH', '', { sources });
  return device;
}
