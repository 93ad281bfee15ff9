import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { describe, expect, test } from 'vitest';
import { PROBE_KEY } from '../../coordinator/storage/lock-probe.js';
import { addAccessKey } from '../../coordinator/storage/minio-admin.js';
import { identifyServer } from '../../coordinator/storage/server-make.js';
import { SECOND } from '../../shared/clock.js';
import { checksumsOf } from '../../shared/storage/checksums.js';
import { openBucket } from '../../shared/storage/s3-client.js';
import { BucketOwner } from '../harness/bucket-owner.js';
import { fleetStorageAt, useEnvironment } from '../harness/fleet-storage.js';
import { emptyPrefix, s3Servers } from '../harness/s3-servers.js';
import { inDays, listingOf, openLockedPrefix, pack } from '../harness/locked-prefix.js';

const data = Buffer.from('data');
const locked = { code: 'object_locked' };

/** An upload whose signature MinIO does not check. */
const stream = Buffer.from('4\r\ndata\r\n0\r\nx-amz-checksum-crc32:rfPzYw==\r\n\r\n');
const streaming = {
  'x-amz-content-sha256': 'STREAMING-UNSIGNED-PAYLOAD-TRAILER',
  'content-encoding': 'aws-chunked',
  'x-amz-decoded-content-length': '4',
  'x-amz-trailer': 'x-amz-checksum-crc32',
};

const servers = s3Servers();

describe.each(servers)('on %s', (make, server) => {
  const open = () => openLockedPrefix(server());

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
