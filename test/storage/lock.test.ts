import { HeadObjectCommand, ListObjectVersionsCommand } from '@aws-sdk/client-s3';
import { randomUUID } from 'node:crypto';
import { describe, expect, test, vi } from 'vitest';
import { DAY, SECOND } from '../../shared/clock.js';
import { checksumsOf } from '../../shared/storage/checksums.js';
import { fleetStorageAt, useEnvironment } from '../harness/fleet-storage.js';
import { s3Servers } from '../harness/s3-servers.js';

const data = Buffer.from('data');
const inDays = (days: number) => new Date(Math.ceil(Date.now() / SECOND) * SECOND + days * DAY);

describe.each(s3Servers())('a locked bucket on %s', (_, server) => {
  async function open() {
    const { env, lockedUrl, client: s3 } = server();
    useEnvironment(env);
    const prefix = randomUUID();
    const opened = await fleetStorageAt(`${lockedUrl}/${prefix}`);
    const headOf = (key: string) =>
      s3.send(new HeadObjectCommand({ Bucket: 'locked', Key: `${prefix}/${key}` }));
    const listing = () => s3.send(new ListObjectVersionsCommand({ Bucket: 'locked', Prefix: `${prefix}/` }));
    return { ...opened, storage: opened.fleet.storage, headOf, listing };
  }

  test('locks what is stored directly or through a URL, in compliance mode', async () => {
    const { storage, signed, headOf } = await open();
    const lockedUntil = inDays(1);
    for (const [key, writer] of Object.entries({ storage, signed })) {
      await writer.create(key, data, { lockedUntil });
      expect(await headOf(key)).toMatchObject({
        ObjectLockMode: 'COMPLIANCE',
        ObjectLockRetainUntilDate: lockedUntil,
      });
      await expect(storage.remove(key)).rejects.toMatchObject({ code: 'object_locked' });
      expect(await storage.read(key)).toEqual(data);
    }
  });

  test('extends a lock, and never shortens it', async () => {
    const { storage, headOf } = await open();
    const later = inDays(3);
    await storage.create('key', data);
    for (const until of [inDays(1), later, later, inDays(2), inDays(-1)])
      await storage.extendLock('key', until);
    expect((await headOf('key')).ObjectLockRetainUntilDate).toEqual(later);
  });

  test('removes an object once its lock has ended, and leaves no marker', async () => {
    const { storage, listing } = await open();
    await storage.create('key', data, { lockedUntil: new Date(Date.now() + 3 * SECOND) });
    await vi.waitFor(() => storage.remove('key'), { timeout: 60_000, interval: 300 });
    await storage.remove('key');
    const { Versions = [], DeleteMarkers = [] } = await listing();
    expect([...Versions, ...DeleteMarkers]).toEqual([]);
  });

  test('refuses an upload that drops or changes the lock it was signed for', async () => {
    const { fleet, client, listing } = await open();
    const { url, headers } = await fleet.signPut('key', checksumsOf(data), inDays(2));
    for (const changed of [
      Object.fromEntries(Object.entries(headers).filter(([name]) => !name.includes('lock'))),
      { ...headers, 'x-amz-object-lock-mode': 'GOVERNANCE' },
      { ...headers, 'x-amz-object-lock-retain-until-date': inDays(1).toISOString() },
    ]) {
      await expect(client.put('key', { url, headers: changed }, data)).rejects.toThrow();
    }
    expect((await listing()).Versions).toBeUndefined();
  });
});
