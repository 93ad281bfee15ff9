import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { onTestFinished, vi } from 'vitest';
import { PROBE_KEY } from '../../coordinator/storage/lock-probe.js';
import { openFleetStorage } from '../../coordinator/storage/open.js';
import { systemClock } from '../../shared/clock.js';
import { checksumsOf } from '../../shared/storage/checksums.js';
import { SignedUrlClient } from '../../shared/storage/signed-client.js';
import type { Storage } from '../../shared/storage/storage.js';
import { scratchFolder } from './scratch.js';

export function selfSignedCertificate() {
  const folder = scratchFolder();
  const command =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert ' +
    '-subj /CN=test -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', command.split(' '), { cwd: folder, stdio: 'ignore' });
  return { key: readFileSync(join(folder, 'key'), 'utf8'), cert: readFileSync(join(folder, 'cert'), 'utf8') };
}

export function useEnvironment(env: Record<string, string>) {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** The coordinator's storage at `url`, and `signed`: the same objects, read and written through its URLs. */
export async function fleetStorageAt(url: string, clock = systemClock) {
  const tls = selfSignedCertificate();
  const fleet = await openFleetStorage({
    url,
    publicHost: '127.0.0.1',
    bindHost: '127.0.0.1',
    port: 0,
    tls,
    // Each new one costs MinIO an access key.
    signingKey: url.startsWith('s3://') ? Buffer.alloc(32) : randomBytes(32),
    clock,
    log: pino({ level: 'silent' }),
  });
  const client = new SignedUrlClient(tls.cert);
  onTestFinished(async () => {
    client.close();
    await fleet.close();
  });
  const signed: Storage = {
    location: url,
    list: (folder) => fleet.storage.list(folder),
    remove: (key) => fleet.storage.remove(key),
    read: async (key, range) => client.get(key, await fleet.signGet(key), range),
    create: async (key, data, lock) =>
      client.put(key, await fleet.signPut(key, checksumsOf(data), lock?.lockedUntil), data),
    extendLock: (key, until) => fleet.storage.extendLock(key, until),
  };
  return { fleet, client, signed };
}

/** Without the coordinator's own probe. */
export async function keysIn(storage: Storage, folder = '') {
  const keys: string[] = [];
  for await (const { key } of storage.list(folder)) if (key !== PROBE_KEY) keys.push(key);
  return keys.sort();
}
