import { PutObjectLockConfigurationCommand, CreateBucketCommand } from '@aws-sdk/client-s3';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { describe, expect, test, vi } from 'vitest';
import { enforcesLock, PROBE_KEY } from '../../coordinator/storage/lock-probe.js';
import { addAccessKey } from '../../coordinator/storage/minio-admin.js';
import { identifyServer } from '../../coordinator/storage/server-make.js';
import { undoTampering } from '../../coordinator/storage/tampering.js';
import { DAY, HOUR, SECOND } from '../../shared/clock.js';
import { checksumsOf } from '../../shared/storage/checksums.js';
import { openStorage } from '../../shared/storage/open.js';
import { openBucket } from '../../shared/storage/s3-client.js';
import { S3Storage } from '../../shared/storage/s3.js';
import type { Storage } from '../../shared/storage/storage.js';
import { BucketOwner } from '../harness/bucket-owner.js';
import { describeTree } from '../harness/compare.js';
import { fleetStorageAt, useEnvironment } from '../harness/fleet-storage.js';
import { emptyPrefix, s3Servers } from '../harness/s3-servers.js';
import { Workbench } from '../harness/workbench.js';

const data = Buffer.from('data');
/** Of a size for which MinIO's URLs leave room for more headers. */
const pack = Buffer.alloc(100);
const locked = { code: 'object_locked' };
const inDays = (days: number) => new Date(Math.ceil(Date.now() / SECOND) * SECOND + days * DAY);

/** An upload whose signature MinIO does not check. */
const stream = Buffer.from('4\r\ndata\r\n0\r\nx-amz-checksum-crc32:rfPzYw==\r\n\r\n');
const streaming = {
  'x-amz-content-sha256': 'STREAMING-UNSIGNED-PAYLOAD-TRAILER',
  'content-encoding': 'aws-chunked',
  'x-amz-decoded-content-length': '4',
  'x-amz-trailer': 'x-amz-checksum-crc32',
};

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

async function listingOf(storage: Storage, folder: string) {
  const listed = [];
  for await (const object of storage.list(folder)) listed.push(object);
  return listed.sort((a, b) => (a.key < b.key ? -1 : 1));
}

const servers = s3Servers();

describe.each(servers)('on %s', (make, server) => {
  async function open() {
    const url = emptyPrefix(server(), 'lockedUrl');
    const opened = await fleetStorageAt(url);
    const owner = new BucketOwner(server().client, url);
    async function leftOf(key: string) {
      const { versions, markers } = await owner.listing();
      return [...versions, ...markers].filter((version) => version.key === key);
    }
    return { ...opened, url, storage: opened.fleet.storage, history: opened.fleet.history!, owner, leftOf };
  }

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

  describe('a header that an uploader adds to its signed URL', () => {
    const far = inDays(10_000);
    const customerKey = Buffer.alloc(32);
    const additions: Record<string, string>[] = [
      { 'x-amz-object-lock-legal-hold': 'ON' },
      // MinIO stores this one without the lock that was signed.
      { 'x-amz-object-lock-legal-hold': 'neither' },
      { 'x-amz-object-lock-mode': 'COMPLIANCE', 'x-amz-object-lock-retain-until-date': far.toISOString() },
      { 'x-amz-storage-class': 'REDUCED_REDUNDANCY' },
      { 'x-amz-tagging': 'expire=soon' },
      { 'x-amz-server-side-encryption': 'AES256' },
      {
        'x-amz-server-side-encryption-customer-algorithm': 'AES256',
        'x-amz-server-side-encryption-customer-key': customerKey.toString('base64'),
        'x-amz-server-side-encryption-customer-key-md5': checksumsOf(customerKey).md5.toString('base64'),
      },
      ...(make === 'MinIO'
        ? ([
            { 'x-minio-source-mtime': '1970-01-01T00:00:00Z' },
            { 'x-minio-source-etag': 'forged' },
            { 'x-amz-replication-status': 'REPLICA' },
          ] as Record<string, string>[])
        : ([
            { 'x-amz-acl': 'public-read' },
            { 'seaweed-x-amz-legal-hold': 'ON' },
            { 'seaweed-x-amz-object-lock-mode': 'COMPLIANCE' },
            { 'seaweed-x-amz-retention-until-date': String(+far / SECOND) },
          ] as Record<string, string>[])),
    ];

    test('is refused where it would hold, hide, move or backdate the pack', async () => {
      const { fleet, client, leftOf } = await open();
      for (const lockedUntil of [undefined, inDays(1)]) {
        const { url, headers } = await fleet.signPut('key', checksumsOf(pack), lockedUntil);
        for (const added of additions) {
          const upload = client.put('key', { url, headers: { ...headers, ...added } }, pack);
          await expect(upload, JSON.stringify(added)).rejects.toThrow();
        }
      }
      expect(await leftOf('key')).toEqual([]);
    });

    test('makes no pack public, and no redirect of it', async () => {
      const { fleet, client, storage } = await open();
      const { url, headers } = await fleet.signPut('key', checksumsOf(pack));
      const added = {
        'x-amz-grant-read': 'uri="http://acs.amazonaws.com/groups/global/AllUsers"',
        'x-amz-website-redirect-location': '/elsewhere',
        'content-encoding': 'gzip',
        ...(make === 'MinIO' && { 'x-amz-acl': 'public-read' }),
      };
      await client.put('key', { url, headers: { ...headers, ...added } }, pack);
      expect((await fetch(url.split('?')[0]!)).status).toBe(403);
      expect(await client.get('key', await fleet.signGet('key'))).toEqual(pack);
      await storage.remove('key');
    });

    test('leads to no other key or bucket', async () => {
      const { fleet, client, owner } = await open();
      const { url, headers } = await fleet.signPut('backups/key', checksumsOf(pack));
      await expect(
        client.put('other', { url: url.replace('backups/key', 'other'), headers: streaming }, stream),
      ).rejects.toMatchObject({ code: 'storage_denied' });

      const prefix = new URL(url).pathname.replace('/backups/key', '');
      const shortened = {
        url: url.replace(prefix, ''),
        headers: { ...headers, 'x-forwarded-prefix': prefix },
      };
      await expect(client.put('key', shortened, pack)).rejects.toMatchObject({ code: 'storage_denied' });
      expect((await owner.listing()).versions).toMatchObject([{ key: PROBE_KEY }]);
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

test('a pack that is marked as encrypted spoils no listing and no lock on MinIO', async () => {
  const { fleet, client, signed } = await fleetStorageAt(emptyPrefix(servers[0]![1](), 'lockedUrl'));
  for (const size of [32, 65_569]) {
    const body = Buffer.alloc(size);
    const { url, headers } = await fleet.signPut(`d/${size}`, checksumsOf(body), inDays(2));
    // The shortest such mark, with no header that the signature does not demand.
    const marked = { ...headers, 'x-minio-replication-encrypted-multipart': '' };
    const upload = request(url, { method: 'PUT', headers: marked, agent: false });
    upload.removeHeader('connection');
    // The refusal may arrive as a reset.
    upload.on('error', () => undefined);
    const [response] = await once(upload.end(body), 'response').catch(() => []);
    upload.destroy();
    expect(response?.statusCode).not.toBe(200);
    await signed.create(`d/${size}`, body, { lockedUntil: inDays(2) });
  }

  for (const size of [33, 65_568]) {
    const body = Buffer.alloc(size);
    const { url, headers } = await fleet.signPut(`d/${size}`, checksumsOf(body), inDays(2));
    const marked = { ...headers, 'x-minio-replication-server-side-encryption-sealed-key': 'AAAA' };
    await client.put(`d/${size}`, { url, headers: marked }, body);
    for (const days of [1, 3]) await fleet.storage.extendLock(`d/${size}`, inDays(days));
  }
  expect(await listingOf(fleet.storage, 'd/')).toHaveLength(4);
});

test("a URL for MinIO holds neither the name of the coordinator's key nor a token that would", async () => {
  const minio = servers[0]![1]();
  const { fleet } = await fleetStorageAt(emptyPrefix(minio, 'lockedUrl'));
  const { url } = await fleet.signGet('key');
  expect(url).not.toContain(minio.env.AWS_ACCESS_KEY_ID);
  expect(url).not.toContain('X-Amz-Security-Token');
});

test('the policy in the manual lets the coordinator do all its work, also with a key that may add no other', async () => {
  const minio = servers[0]![1]();
  const url = emptyPrefix(minio, 'lockedUrl');
  const manual = /```json\n(.*?)```/s.exec(readFileSync('docs/lock.md', 'utf8'))![1]!;
  const bucket = await openBucket(url);
  const policy = JSON.parse(manual.replaceAll(':backups', ':locked'));
  policy.Statement.push({ Effect: 'Deny', Action: ['admin:CreateServiceAccount'] });
  const key = { accessKeyId: 'by-the-manual', secretAccessKey: 'by-the-manual' };
  expect(await addAccessKey(bucket, await identifyServer(bucket), key, policy)).toBe(200);
  useEnvironment({ AWS_ACCESS_KEY_ID: key.accessKeyId, AWS_SECRET_ACCESS_KEY: key.secretAccessKey });

  const { fleet, signed, client } = await fleetStorageAt(url);
  expect(fleet.protection).toBe('object_lock');
  await signed.create('locked', data, { lockedUntil: inDays(1) });
  await signed.create('free', data);
  for (const days of [3, 2]) await signed.extendLock('locked', inDays(days));
  await new BucketOwner(minio.client, url).overwrite('locked', inDays(1));
  expect(await fleet.history!.undoTampering('')).toMatchObject({
    remaining: { overwritten: 0, shadowed: 1 },
  });
  expect(await signed.read('locked')).toEqual(data);
  await signed.remove('free');
  await expect(signed.remove('locked')).rejects.toMatchObject(locked);

  const forged = { ...(await fleet.signGet('free')), headers: streaming };
  expect(forged.url).toContain(key.accessKeyId);
  await expect(client.put('free', forged, stream)).rejects.toMatchObject({ code: 'storage_denied' });
});
