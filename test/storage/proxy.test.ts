import { expect, test } from 'vitest';
import { fleetStorageAt, useEnvironment } from '../harness/fleet-storage.js';
import { PROXY_PASSWORD, startProxy } from '../harness/proxy.js';
import { scratchFolder } from '../harness/scratch.js';
import { noise } from '../harness/workbench.js';

test('signed URLs work through a proxy, which sees no more than where they lead', async () => {
  const proxy = await startProxy();
  useEnvironment(proxy.variables());
  const { signed } = await fleetStorageAt(scratchFolder());
  await signed.create('a', noise(1_000_000));
  expect((await signed.read('a')).equals(noise(1_000_000))).toBe(true);
  expect(proxy.requests()[0]).toMatch(/^CONNECT 127\.0\.0\.1:\d+ /);
});

test('loopback is reached directly unless that is turned off', async () => {
  const proxy = await startProxy();
  useEnvironment({ ...proxy.variables(), no_proxy: 'other.test' });
  await (await fleetStorageAt(scratchFolder())).signed.create('a', noise(1));
  expect(proxy.requests()).toEqual([]);
});

test.each([
  ['no password', '', [], /\(HTTP 407\)\. Check the user and password/],
  ['a wrong password', `bob:${PROXY_PASSWORD}@`, [], /\(HTTP 40[17]\)\. Check the user and password/],
  ['a port that it forbids', undefined, ['ConnectPort 443'], /\(HTTP 403\)\. Have it allow/],
])(
  'a proxy that refuses for %s is named, and the password is not',
  async (_, credentials, settings, advice) => {
    const proxy = await startProxy(...settings);
    useEnvironment(proxy.variables(credentials));
    const { signed } = await fleetStorageAt(scratchFolder());
    const { code, message } = await signed.read('a').catch((error) => error);
    expect(code).toBe('proxy_refused');
    expect(message).toContain(`The proxy ${proxy.address} (https_proxy) refused`);
    expect(message).toMatch(advice);
    expect(message).not.toContain(PROXY_PASSWORD);
  },
);
