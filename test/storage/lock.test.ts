import { PutObjectLockConfigurationCommand, CreateBucketCommand } from '@aws-sdk/client-s3';
import { describe, expect, test, vi } from 'vitest';
import { enforcesLock, PROBE_KEY } from '../../coordinator/storage/lock-probe.js';
import { undoTampering } from '../../coordinator/storage/tampering.js';
import { DAY, HOUR, SECOND } from '../../shared/clock.js';
import { checksumsOf } from '../../shared/storage/checksums.js';
import { openStorage } from '../../shared/storage/open.js';
import { openBucket } from '../../shared/storage/s3-client.js';
import { S3Storage } from '../../shared/storage/s3.js';
import { BucketOwner } from '../harness/bucket-owner.js';
import { describeTree } from '../harness/compare.js';
import { fleetStorageAt } from '../harness/fleet-storage.js';
import { emptyPrefix, s3Servers } from '../harness/s3-servers.js';
import { Workbench } from '../harness/workbench.js';
import { inDays, listingOf, openLockedPrefix, pack } from '../harness/locked-prefix.js';

const data = Buffer.from('data');
const locked = { code: 'object_locked' };

/** The bucket, with each request's name recorded and its input passed through `change`. */
async function watched(url: string, change?: (input: object) => unknown) {
  const bucket = await openBucket(url);
  const sent: string[] = [];
  bucket.client.middlewareStack.add(
    (next, { commandName }) =>
      (args) => (sent.push(commandName!), change?.(args.input), next(args)),
    { step: 'initialize' },
  );
  return { bucket, sent };
}

const servers = s3Servers();

describe.each(servers)('on %s', (_, server) => {
  const open = () => openLockedPrefix(server());

  describe('a lock', () => {
    test('is set in compliance mode, directly or through a URL', async () => {
      const { storage, signed, owner } = await open();
      const lockedUntil = inDays(1);
      for (const [key, writer] of Object.entries({ storage, signed })) {
        await writer.create(key, data, { lockedUntil });
        expect(await owner.head(key)).toMatchObject({
          ObjectLockMode: 'COMPLIANCE',
          ObjectLockRetainUntilDate: lockedUntil,
        });
        await expect(storage.remove(key)).rejects.toMatchObject(locked);
        expect(await storage.read(key)).toEqual(data);
      }
    });

    test('is extended, and never shortened', async () => {
      const { storage, owner } = await open();
      const later = inDays(3);
      await storage.create('key', data);
      for (const until of [inDays(1), later, later, inDays(2), inDays(-1)])
        await storage.extendLock('key', until);
      expect((await owner.head('key')).ObjectLockRetainUntilDate).toEqual(later);
    });

    test('ends, and then the object goes without leaving a marker', async () => {
      const { storage, leftOf } = await open();
      await storage.create('key', data);
      await vi.waitFor(() => storage.extendLock('key', new Date(Date.now() + SECOND)));
      await vi.waitFor(() => storage.remove('key'), { timeout: 60_000, interval: 200 });
      await storage.remove('key');
      expect(await leftOf('key')).toEqual([]);
    });

    test('cannot be dropped or changed by the uploader', async () => {
      const { fleet, client, leftOf } = await open();
      const { url, headers } = await fleet.signPut('key', checksumsOf(pack), inDays(2));
      for (const changed of [
        Object.fromEntries(Object.entries(headers).filter(([name]) => !name.includes('lock'))),
        { ...headers, 'x-amz-object-lock-mode': 'GOVERNANCE' },
        { ...headers, 'x-amz-object-lock-retain-until-date': inDays(1).toISOString() },
      ]) {
        await expect(client.put('key', { url, headers: changed }, pack)).rejects.toThrow();
      }
      expect(await leftOf('key')).toEqual([]);
    });

    test('is proven at each start with the same one object', async () => {
      const { url, owner, fleet } = await open();
      const others = await Promise.all([fleetStorageAt(url), fleetStorageAt(url)]);
      for (const each of [fleet, ...others.map((other) => other.fleet)])
        expect(each.protection).toBe('object_lock');
      expect(await owner.listing()).toMatchObject({ versions: [{ key: PROBE_KEY }], markers: [] });
      expect((await fleetStorageAt(emptyPrefix(server(), 'url'))).fleet.protection).toBe('none');
    });
  });

  test("nothing is signed, locked or deleted while our clock is far from the bucket's", async () => {
    let ahead = 0;
    const { fleet } = await fleetStorageAt(emptyPrefix(server(), 'lockedUrl'), {
      now: () => new Date(Date.now() + ahead),
    });
    await fleet.confirmClock();
    await fleet.storage.create('key', data);
    for (ahead of [HOUR, -HOUR, 400 * DAY]) {
      const refusal = { code: 'clocks_differ', permanent: false };
      await expect(fleet.confirmClock()).rejects.toMatchObject(refusal);
      await expect(fleet.signGet('key')).rejects.toMatchObject(refusal);
      await expect(fleet.signPut('key', checksumsOf(data), inDays(1))).rejects.toMatchObject(refusal);
      const { storage, history } = fleet;
      await expect(storage.create('new', data, { lockedUntil: inDays(1) })).rejects.toMatchObject(refusal);
      await expect(storage.extendLock('key', inDays(1))).rejects.toMatchObject(refusal);
      await expect(storage.remove('key')).rejects.toMatchObject(refusal);
      await expect(history!.undoTampering('')).rejects.toMatchObject(refusal);
      expect(await storage.read('key')).toEqual(data);
    }
    ahead = 0;
    await fleet.signGet('key');
  });

  describe('what was hidden or overwritten', () => {
    async function tampered() {
      const opened = await open();
      const { storage, owner } = opened;
      const keys = ['d/both', 'd/hidden', 'd/over written+', 'd/pinned', 'd/untouched'];
      for (const key of keys) await storage.create(key, data);
      for (const key of ['d/both', 'd/over written+']) await owner.overwrite(key);
      await owner.overwrite('d/pinned', inDays(1));
      for (const key of ['d/both', 'd/hidden']) await owner.hide(key);
      // Opened anew, so that it remembers no versions from before.
      return {
        ...opened,
        ...(await fleetStorageAt(opened.url)),
        storage: await openStorage(opened.url),
        keys,
      };
    }

    test('is still listed, read, locked and never stored twice', async () => {
      const { storage, signed, owner, keys, leftOf } = await tampered();
      const until = inDays(2);
      for (const key of keys) {
        expect([await storage.read(key), await signed.read(key)]).toEqual([data, data]);
        await expect(storage.create(key, data)).rejects.toMatchObject({ code: 'object_exists' });
        await storage.extendLock(key, until);
      }
      expect(await listingOf(storage, 'd/')).toEqual(keys.map((key) => ({ key, size: data.length })));
      const [, first] = await leftOf('d/both');
      expect(await owner.head('d/both', first!.id)).toMatchObject({
        ContentLength: data.length,
        ObjectLockRetainUntilDate: until,
      });
    });

    test('is removed with all that covers it, or not at all', async () => {
      const { storage, url, leftOf } = await tampered();
      await storage.remove('d/both');
      expect(await leftOf('d/both')).toEqual([]);
      await expect(storage.remove('d/pinned')).rejects.toMatchObject(locked);
      expect(await (await openStorage(url)).read('d/pinned')).toEqual(data);
    });

    test('is reported, and undone for any S3 client, also under a locked version', async () => {
      const { history, storage, owner, keys, leftOf } = await tampered();
      const found = await history.findTampering('d/');
      expect(found).toMatchObject({
        objects_checked: 5,
        hidden: 2,
        overwritten: 2,
        shadowed: 0,
        delete_markers: 2,
        later_versions: 3,
        later_bytes: 18,
      });

      const remaining = { hidden: 0, overwritten: 0, examples: [{ key: 'd/pinned', state: 'shadowed' }] };
      expect(await history.undoTampering('d/')).toMatchObject({ found, remaining });
      const versions = await leftOf('d/pinned');
      expect(await history.undoTampering('d/')).toMatchObject({ found: remaining, remaining });
      await expect(storage.remove('d/pinned')).rejects.toMatchObject(locked);
      expect(await leftOf('d/pinned')).toEqual(versions);
      for (const key of keys) expect(await owner.read(key)).toBe('data');
    });

    test.each([1, 2, 3])('is seen through with %i versions to a page', async (MaxKeys) => {
      const { url, keys } = await tampered();
      const { bucket } = await watched(url, (input) => Object.assign(input, { MaxKeys }));
      expect(await listingOf(new S3Storage(bucket), 'd/')).toEqual(
        keys.map((key) => ({ key, size: data.length })),
      );
      expect(await undoTampering(bucket, 'd/')).toMatchObject({
        found: { objects_checked: 5, hidden: 2, overwritten: 2, delete_markers: 2, later_versions: 3 },
        remaining: { objects_checked: 5, examples: [{ key: 'd/pinned' }] },
      });
    });
  });

  test('reading or locking what was just listed takes one request each', async () => {
    const { bucket, sent } = await watched(emptyPrefix(server(), 'lockedUrl'));
    const storage = new S3Storage(bucket);
    await storage.create('key', data);
    sent.length = 0;
    await listingOf(storage, '');
    await storage.read('key');
    await storage.extendLock('key', inDays(1));
    expect(sent).toEqual(['ListObjectVersionsCommand', 'GetObjectCommand', 'PutObjectRetentionCommand']);
  });

  test('an object that another process stored anew is found', async () => {
    const url = emptyPrefix(server(), 'lockedUrl');
    const [reader, writer] = [await openStorage(url), await openStorage(url)];
    for (const content of [data, Buffer.from('anew')]) {
      await writer.remove('key');
      await writer.create('key', content);
      expect(await reader.read('key')).toEqual(content);
    }
  });

  test.each([
    ['ignores locks', { ObjectLockMode: undefined, ObjectLockRetainUntilDate: undefined }],
    ['locks in governance mode only', { ObjectLockMode: 'GOVERNANCE' }],
  ])('a bucket that claims the lock but %s fails the probe', async (_, change) => {
    const { bucket } = await watched(emptyPrefix(server(), 'lockedUrl'), (input) =>
      Object.assign(input, change),
    );
    expect(await enforcesLock(new S3Storage(bucket), new Date())).toBe(false);
  });

  test.each(['url', 'lockedUrl', 'retaining'] as const)(
    'bkp and restic share a repository in a bucket (%s)',
    async (kind) => {
      const { client, env } = server();
      let url = emptyPrefix(server(), kind === 'url' ? kind : 'lockedUrl');
      if (kind === 'retaining') {
        const Rule = { DefaultRetention: { Mode: 'COMPLIANCE', Days: 1 } } as const;
        await client.send(new CreateBucketCommand({ Bucket: kind, ObjectLockEnabledForBucket: true }));
        await client.send(
          new PutObjectLockConfigurationCommand({
            Bucket: kind,
            ObjectLockConfiguration: { ObjectLockEnabled: 'Enabled', Rule },
          }),
        );
        url = `s3://${kind}/a/b`;
      }
      const bench = new Workbench({ 'a.txt': 'alpha' });
      Object.assign(bench.env, env, {
        BKP_REPO: url,
        RESTIC_REPOSITORY: url.replace('s3:/', `s3:${env.AWS_ENDPOINT_URL}`),
      });
      await bench.json('init');
      const first = await bench.json('backup', bench.source);
      if (kind === 'lockedUrl') expect((await new BucketOwner(client, url).listing()).markers).toEqual([]);
      // This takes restic's exclusive lock, so it also shows that ours is gone.
      await bench.restic('forget', first.snapshot, '--prune');
      expect(await bench.json('snapshots')).toEqual([]);

      await bench.json('backup', bench.source);
      await bench.restic('check', '--read-data');
      expect(await bench.restoredByRestic()).toEqual(describeTree(bench.source));
    },
  );
});
