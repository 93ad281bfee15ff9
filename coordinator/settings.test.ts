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

test.for([
  ['BKP_HTTP_PORT', 'eighty'],
  ['BKP_GRPC_PORT', '65535'],
  ['BKP_PUBLIC_HOST', 'https://backup.example.com'],
  ['BKP_MONGO_URL', 'postgres://user:secret@host'],
  ['BKP_SCHEDULER_TICK_SECONDS', '-7'],
] as const)('%s=%s is refused by name, without its value', ([name, value]) => {
  expect(() => readSettings({ [name]: value })).toThrow(name);
  expect(() => readSettings({ [name]: value })).not.toThrow(value);
});
