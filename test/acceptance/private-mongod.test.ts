import { mkdirSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { MAX_LOG_BYTES } from '../../coordinator/database/mongod/log.js';
import { CoordinatorApi } from '../harness/coordinator-api.js';
import { startCoordinator, TestCoordinator } from '../harness/coordinator.js';
import { killMongodOf, mongodOf } from '../harness/mongo.js';
import { childrenOf, isAlive, until } from '../harness/processes.js';

async function unstarted(settings: Record<string, string | undefined>) {
  const coordinator = await TestCoordinator.create(settings);
  onTestFinished(() => coordinator.dispose());
  return coordinator;
}

test('a first start makes private secrets, logs neither, and Ctrl-C leaves no mongod', async () => {
  const coordinator = await startCoordinator({ BKP_ADMIN_TOKEN: undefined, BKP_LOG_LEVEL: 'trace' });
  const paths = ['master.key', 'admin.token'].map((name) => join(coordinator.stateDir, name));
  const secrets = paths.map((path) => readFileSync(path, 'utf8').trim());
  expect(paths.map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o600]);
  expect((await coordinator.api.request('GET', '/api/tenants')).status).toBe(401);
  await new CoordinatorApi(coordinator.api.url, secrets[1]!).get('/api/tenants');

  const mongod = mongodOf(coordinator.stateDir)!;
  expect(await coordinator.stop('SIGINT')).toBe(0);
  expect(isAlive(mongod)).toBe(false);
  for (const secret of secrets) expect(coordinator.output).not.toContain(secret);
});

test('data outlives kill -9 of mongod and of the coordinator, whose orphan the next start stops', async () => {
  const coordinator = await startCoordinator();
  const { api, stateDir } = coordinator;
  const tenant = await api.post('/api/tenants', { name: 'kept' });

  await killMongodOf(stateDir);
  await until(async () => (await api.request('GET', '/healthz')).status === 200);
  const orphan = mongodOf(stateDir)!;
  await coordinator.kill();
  expect(isAlive(orphan)).toBe(true);

  await coordinator.start();
  expect(isAlive(orphan)).toBe(false);
  expect(await api.get('/api/tenants')).toMatchObject({ items: [tenant] });
});

test('a state folder has one coordinator, and can move to a path too long for a socket', async () => {
  const coordinator = await unstarted({});
  const short = join(coordinator.stateDir, 'short');
  const long = join(coordinator.stateDir, 'Long name '.repeat(15));
  coordinator.settings.BKP_STATE_DIR = short;
  onTestFinished(
    async () => void (await Promise.all([coordinator.kill(), ...[short, long].map(killMongodOf)])),
  );
  await coordinator.start();
  await expect((await unstarted({ BKP_STATE_DIR: short })).start()).rejects.toThrow(/Another coordinator/);
  const tenant = await coordinator.api.post('/api/tenants', { name: 'kept' });

  await coordinator.stop();
  renameSync(short, long);
  coordinator.settings.BKP_STATE_DIR = long;
  await coordinator.start();
  expect(await coordinator.api.get('/api/tenants')).toMatchObject({ items: [tenant] });
  await coordinator.stop();
});

test("mongod's log is rotated once it is large, and mongod goes on writing to it", async () => {
  const coordinator = await unstarted({});
  const log = join(coordinator.stateDir, 'mongo/mongod.log');
  mkdirSync(dirname(log));
  writeFileSync(log, Buffer.alloc(MAX_LOG_BYTES, '\n'));
  await coordinator.start();
  await until(() => statSync(log).size < MAX_LOG_BYTES);
  await coordinator.stop();
  expect(statSync(`${log}.1`).size).toBeGreaterThan(MAX_LOG_BYTES);
  expect(statSync(log).size).toBeLessThan(MAX_LOG_BYTES);
  expect(readFileSync(log, 'utf8')).toContain('Shutting down');
});

test('Ctrl-C while mongod is still starting leaves no mongod', async () => {
  const coordinator = await unstarted({});
  const starting = coordinator.start().catch(() => undefined);
  const mongod = await until(() => childrenOf(coordinator.pid!)[0]);
  expect(await coordinator.stop('SIGINT')).toBe(0);
  expect(isAlive(mongod)).toBe(false);
  await starting;
});

test('a mongod that cannot start ends the coordinator with the cause, before any key is made', async () => {
  const coordinator = await unstarted({ BKP_MONGOD: 'false' });
  await expect(coordinator.start()).rejects.toThrow(/private mongod did not start: it ended with code 1/);
  expect(readdirSync(coordinator.stateDir)).toEqual(['mongo']);
});
