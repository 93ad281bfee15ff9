import { randomBytes } from 'node:crypto';
import pLimit from 'p-limit';
import { Header } from 'tar';
import { describe, expect, test, vi } from 'vitest';
import { HOUR } from '../../shared/clock.js';
import { checksumsOf } from '../../shared/storage/checksums.js';
import { openStorage } from '../../shared/storage/open.js';
import { SignedUrlClient } from '../../shared/storage/signed-client.js';
import { fleetStorageAt, keysIn, selfSignedCertificate, useEnvironment } from '../harness/fleet-storage.js';
import { emptyPrefix, s3Servers } from '../harness/s3-servers.js';
import { scratchFolder } from '../harness/scratch.js';

const servers = s3Servers();
const minio = servers[0]![1];

const places: [string, () => string][] = [['a folder', scratchFolder]];
for (const [name, server] of servers) {
  places.push([name, () => emptyPrefix(server(), 'url')]);
  places.push([`${name} under object lock`, () => emptyPrefix(server(), 'lockedUrl')]);
}
const routes = [
  ['directly', openStorage],
  ['through signed URLs', async (url: string) => (await fleetStorageAt(url)).signed],
] as const;
const digits = Buffer.from('0123456789');
const large = randomBytes(5 << 20);

describe.each(places)('%s', (_, emptyPlace) => {
  describe.each(routes)('%s', (_, reach) => {
    const open = () => reach(emptyPlace());

    test('gives back what was stored, from nothing to megabytes, under any name', async () => {
      const storage = await open();
      const objects = { empty: Buffer.alloc(0), 'a b/ü+%20&?#': digits, 'data/00/large': large };
      for (const [key, data] of Object.entries(objects)) {
        await storage.create(key, data);
        expect((await storage.read(key)).equals(data)).toBe(true);
      }
      expect(await keysIn(storage)).toEqual(Object.keys(objects).sort());
    });

    test('reads any range, and refuses one that passes the end', async () => {
      const storage = await open();
      await storage.create('key', digits);
      const read = async (offset: number, length: number) =>
        String(await storage.read('key', { offset, length }));
      expect([await read(0, 1), await read(3, 4), await read(9, 1), await read(4, 0)]) //
        .toEqual(['0', '3456', '9', '']);
      await expect(read(8, 3)).rejects.toMatchObject({ code: 'object_truncated' });
      await expect(read(10, 1)).rejects.toMatchObject({ code: 'object_truncated' });
    });

    test('never replaces an object', async () => {
      const storage = await open();
      await storage.create('key', digits);
      for (const data of [digits, large]) {
        await expect(storage.create('key', data)).rejects.toMatchObject({ code: 'object_exists' });
      }
      expect(await storage.read('key')).toEqual(digits);
    });

    test('lets exactly one of several racing writers win', async () => {
      const storage = await open();
      const writes = ['a', 'b', 'c', 'd'].map((text) =>
        storage.create('key', Buffer.from(text)).then(
          () => [text],
          () => [],
        ),
      );
      expect((await Promise.all(writes)).flat()).toEqual([String(await storage.read('key'))]);
    });

    test('lists a folder at any depth with sizes, and nothing beside it', async () => {
      const storage = await open();
      for (const key of ['data/00/a', 'data-other/b']) await storage.create(key, digits);
      const listed = [];
      for await (const object of storage.list('data/')) listed.push(object);
      expect(listed).toEqual([{ key: 'data/00/a', size: 10 }]);
      expect(await keysIn(storage, 'absent/')).toEqual([]);
    });

    test('reports a removed object as missing, and removes it twice', async () => {
      const storage = await open();
      await storage.create('key', digits);
      await storage.remove('key');
      await storage.remove('key');
      const missing = { code: 'object_missing' };
      await expect(storage.read('key')).rejects.toMatchObject(missing);
      await expect(storage.extendLock('key', new Date(Date.now() + HOUR))).rejects.toMatchObject(missing);
    });

    test('takes a lock and its extension, and tells a key from those that start like it', async () => {
      const storage = await open();
      await storage.create('key2', digits, { lockedUntil: new Date(Date.now() + HOUR) });
      await storage.extendLock('key2', new Date(Date.now() + 2 * HOUR));
      await expect(storage.read('key')).rejects.toMatchObject({ code: 'object_missing' });
      await storage.remove('key');
      expect(await storage.read('key2')).toEqual(digits);
    });

    test.each(['../up', '/root', 'a//b', 'a/./b', 'nul\0'])('refuses the key %j', async (key) => {
      await expect((await open()).create(key, digits)).rejects.toMatchObject({ code: 'object_key_invalid' });
    });
  });

  describe('a signed URL', () => {
    test('stores no content but that which it was signed for', async () => {
      const { fleet, client } = await fleetStorageAt(emptyPlace());
      const request = await fleet.signPut('key', checksumsOf(digits));
      const other = Buffer.from('9876543210');
      const { headers: ofOther } = await fleet.signPut('key', checksumsOf(other));
      const longer = { ...request.headers, 'content-length': '11' };

      await expect(client.put('key', request, other)).rejects.toThrow('HTTP 400');
      await expect(client.put('key', { ...request, headers: ofOther }, other)).rejects.toThrow();
      await expect(client.put('key', { ...request, headers: {} }, other)).rejects.toThrow();
      await expect(client.put('key', { ...request, headers: longer }, randomBytes(11))).rejects.toThrow();
      expect(await keysIn(fleet.storage)).toEqual([]);
    });

    test('replaces nothing, even when its headers are left off', async () => {
      const { fleet, client } = await fleetStorageAt(emptyPlace());
      await fleet.storage.create('key', digits);
      const request = await fleet.signPut('key', checksumsOf(large));
      delete request.headers['if-none-match'];
      await expect(client.put('key', request, large)).rejects.toThrow();
      Object.assign(request.headers, { 'if-none-match': '*', 'if-match': '*' });
      await expect(client.put('key', request, large)).rejects.toThrow();
      expect(await fleet.storage.read('key')).toEqual(digits);
    });

    test('cannot be turned into a copy of another object', async () => {
      // Longer than the sizes for which MinIO's URLs leave no room for a copy source.
      const content = Buffer.alloc(100, digits);
      const url = emptyPlace();
      const { fleet, client } = await fleetStorageAt(url);
      await fleet.storage.create('theirs', Buffer.from('secret'));
      await fleet.storage.create('stored', content);
      for (const key of ['new', 'stored']) {
        const request = await fleet.signPut(key, checksumsOf(content));
        const condition = 'x-amz-copy-source-if-match';
        const { [condition]: signed = '', ...others } = request.headers;
        const source = { 'x-amz-copy-source': `${url.replace('s3://', '')}/theirs` };
        // With the signed condition, without it, and beside one that holds. Node sends an array as repeated headers.
        const holds = `"${checksumsOf(Buffer.from('secret')).md5.toString('hex')}"`;
        for (const value of [signed, [], holds, [holds, signed], [signed, holds]]) {
          const headers = { ...others, ...source, [condition]: value as string };
          await client.put(key, { ...request, headers }, content).catch(() => undefined);
        }
        expect(await fleet.storage.read(key).then(String, () => String(content)), key).toBe(String(content));
      }
    });

    test('unpacks no archive over other keys', async () => {
      const url = emptyPlace();
      const { fleet, client } = await fleetStorageAt(url);
      const header = new Header({
        path: `${url.split('/').at(-1)}/planted`,
        type: 'File',
        size: 1,
        mtime: new Date(),
      });
      const archive = Buffer.alloc(2048);
      header.encode(archive);
      const request = await fleet.signPut('key', checksumsOf(archive));
      request.headers['x-amz-meta-snowball-auto-extract'] = 'true';
      await client.put('key', request, archive).catch(() => undefined);
      expect(await keysIn(fleet.storage)).not.toContain('planted');
    });

    test('serves only its own method and key', async () => {
      const { fleet, client } = await fleetStorageAt(emptyPlace());
      for (const key of ['mine', 'theirs']) await fleet.storage.create(key, digits);
      const [mine, theirs] = [await fleet.signGet('mine'), await fleet.signGet('theirs')];
      const signature = /signature=\w+/i;
      const spliced = { ...theirs, url: theirs.url.replace(signature, signature.exec(mine.url)![0]) };
      const { url: putUrl } = await fleet.signPut('mine', checksumsOf(digits));

      const denied = { code: 'storage_denied' };
      await expect(client.get('theirs', spliced)).rejects.toMatchObject(denied);
      await expect(client.put('new', await fleet.signGet('new'), digits)).rejects.toMatchObject(denied);
      await expect(client.get('mine', { url: putUrl, headers: {} })).rejects.toThrow();
    });

    test('expires, and stays out of the error', async () => {
      let behind = HOUR;
      const { fleet, client } = await fleetStorageAt(emptyPlace(), {
        now: () => new Date(Date.now() - behind),
      });
      await fleet.storage.create('key', digits);
      vi.spyOn(fleet, 'confirmClock').mockResolvedValue();
      const request = await fleet.signGet('key');
      behind = 0;
      await expect(client.get('key', request)).rejects.toMatchObject({
        code: 'storage_denied',
        message: expect.not.stringMatching(/signature=/i),
      });
    });
  });
});

test('a plain listing goes past the first page', async () => {
  const storage = await openStorage(emptyPrefix(minio(), 'url'));
  const keys = Array.from({ length: 1005 }, (_, number) => String(number)).sort();
  await pLimit(8).map(keys, (key) => storage.create(key, digits));
  expect(await keysIn(storage)).toEqual(keys);
});

test('a missing bucket and wrong credentials are named, not retried', async () => {
  useEnvironment(minio().env);
  await expect(keysIn(await openStorage('s3://absent'))).rejects.toMatchObject({ code: 'bucket_missing' });
  useEnvironment({ AWS_SECRET_ACCESS_KEY: 'mistyped' });
  await expect(keysIn(await openStorage(minio().url))).rejects.toMatchObject({ code: 'storage_denied' });
});

test('the instance metadata service is off unless the operator turns it on', async () => {
  useEnvironment({ ...minio().env, AWS_EC2_METADATA_DISABLED: '' });
  await openStorage(minio().url);
  expect(process.env.AWS_EC2_METADATA_DISABLED).toBe('true');
});

test.each(['', 's3://', 's3:host/bucket', 'https://host/bucket'])('%j is not taken for a folder', (url) =>
  expect(openStorage(url)).rejects.toMatchObject({ code: 'storage_url_invalid' }),
);

test("a folder's URL is used only with the coordinator's own certificate", async () => {
  const { fleet } = await fleetStorageAt(scratchFolder());
  const client = new SignedUrlClient(selfSignedCertificate().cert);
  await expect(client.get('key', await fleet.signGet('key'))).rejects.toThrow(/certificate/);
});
