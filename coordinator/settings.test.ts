import { expect, test } from 'vitest';
import { readSettings } from './settings.js';

test('every port stays on loopback until a public host is named', () => {
  const loopback = { http: { host: '127.0.0.1', port: 8420 }, agents: { bindHost: '127.0.0.1', port: 8421 } };
  expect(readSettings({ BKP_PUBLIC_HOST: '' })).toMatchObject(loopback);
  expect(readSettings({ BKP_PUBLIC_HOST: '127.0.0.1' })).toMatchObject(loopback);
  expect(readSettings({ BKP_PUBLIC_HOST: 'backup.example.com' })).toMatchObject({
    http: loopback.http,
    agents: { bindHost: '0.0.0.0' },
  });
});

test('agents dial the public host, unless addresses are listed', () => {
  const addressesWith = (BKP_COORDINATOR_ADDRESSES: string): string[] =>
    readSettings({ BKP_PUBLIC_HOST: 'a.example.com', BKP_COORDINATOR_ADDRESSES }).agents.addresses;
  expect(addressesWith('')).toEqual(['a.example.com:8421']);
  expect(addressesWith('lb.example.com:443, [2001:db8::1]:8421,')).toEqual([
    'lb.example.com:443',
    '[2001:db8::1]:8421',
  ]);
});

test.for([
  ['BKP_HTTP_PORT', 'eighty'],
  ['BKP_GRPC_PORT', '65535'],
  ['BKP_PUBLIC_HOST', 'https://backup.example.com'],
  ['BKP_COORDINATOR_ADDRESSES', 'localhost:8421,backup.example.com'],
  ['BKP_COORDINATOR_ADDRESSES', 'https://localhost:8421'],
  ['BKP_COORDINATOR_ADDRESSES', '::1:8421'],
  ['BKP_COORDINATOR_ADDRESSES', 'localhost:65536'],
  // Without BKP_PUBLIC_HOST.
  ['BKP_COORDINATOR_ADDRESSES', 'backup.example.com:8421'],
  ['BKP_MONGO_URL', 'postgres://user:secret@host'],
  ['BKP_SCHEDULER_TICK_SECONDS', '-7'],
] as const)('%s=%s is refused by name, without its value', ([name, value]) => {
  expect(() => readSettings({ [name]: value })).toThrow(name);
  expect(() => readSettings({ [name]: value })).not.toThrow(value);
});
