import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { silentLog } from '../../../test/harness/mongo.js';
import { scratchFolder } from '../../../test/harness/scratch.js';
import { locateMongod } from './locate.js';

afterEach(() => void vi.unstubAllEnvs());

function script(path: string, body: string) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return path;
}

/** A machine with an empty PATH and home, whose downloads go to a local server that has `served`. */
async function bareMachine() {
  const folder = scratchFolder();
  const served = new Map<string, Buffer | string>();
  const server = createServer((request, response) => {
    const body = served.get(request.url?.split('.').at(-1) ?? '');
    response.writeHead(body ? 200 : 404, { 'content-length': body?.length ?? 0 }).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());

  const environment = {
    HOME: folder,
    PATH: join(folder, 'bin'),
    MONGOMS_DOWNLOAD_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mongodb-linux-x86_64-debian12-8.0.23.tgz`,
    MONGOMS_USE_HTTP: 'true',
  };
  const locate = async (setting?: string) => {
    for (const name of Object.keys(process.env)) if (/proxy/i.test(name)) vi.stubEnv(name, undefined);
    for (const [name, value] of Object.entries(environment)) vi.stubEnv(name, value);
    const signal = new AbortController().signal;
    return locateMongod({ setting, folder, log: silentLog, signal }).finally(() => vi.unstubAllEnvs());
  };
  return { folder, served, locate };
}

test('the setting comes before PATH, and a wrong one is not passed over', async () => {
  const { folder, locate } = await bareMachine();
  const [onPath, chosen] = [script(join(folder, 'bin/mongod'), ''), script(join(folder, 'mine'), '')];
  expect([await locate(), await locate(chosen)]).toEqual([onPath, chosen]);
  await expect(locate(join(folder, 'absent'))).rejects.toThrow(/BKP_MONGOD: .* is not a program/);
});

test('micromamba is asked once for mongod, from conda-forge alone', async () => {
  const { folder, locate } = await bareMachine();
  script(join(folder, 'bin/micromamba'), 'echo "$@" >> "$HOME/calls"; /bin/mkdir -p "$5/bin"');
  const installed = join(folder, 'conda/bin/mongod');
  expect([await locate(), await locate()]).toEqual([installed, installed]);
  expect(readFileSync(join(folder, 'calls'), 'utf8')).toMatch(
    /^create .* --override-channels --channel conda-forge mongodb=8.0\n$/,
  );
});

test('with nothing to be had it says what to install; else it takes the official build', async () => {
  const { folder, served, locate } = await bareMachine();
  script(join(folder, 'bin/micromamba'), 'echo offline >&2; exit 1');
  await expect(locate()).rejects.toThrow(/offline.*404.*Install MongoDB.*BKP_MONGO_URL/);

  script(join(folder, 'mongodb/bin/mongod'), 'echo downloaded');
  const archive = execFileSync('tar', ['-czf', '-', 'mongodb'], { cwd: folder });
  served.set('tgz', archive).set('md5', createHash('md5').update(archive).digest('hex'));
  expect(execFileSync(await locate()).toString()).toBe('downloaded\n');
});
