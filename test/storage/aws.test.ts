import { GetObjectCommand } from '@aws-sdk/client-s3';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import type { ServerResponse } from 'node:http';
import { MessageChannel } from 'node:worker_threads';
import { createBirpc } from 'birpc';
import { describe, expect, onTestFinished, test } from 'vitest';
import { takeCensus } from '../../coordinator/capacity/census.js';
import { versionListing } from '../../coordinator/capacity/version-listing.js';
import runMaintenance from '../../coordinator/maintenance/worker.js';
import { recover } from '../../coordinator/recovery/recover.js';
import { readSettings } from '../../coordinator/settings.js';
import { minioSigner } from '../../coordinator/storage/minio-signer.js';
import { identifyServer } from '../../coordinator/storage/server-make.js';
import { findTampering } from '../../coordinator/storage/tampering.js';
import { Teardown } from '../../coordinator/teardown.js';
import { DAY, HOUR, MINUTE, systemClock } from '../../shared/clock.js';
import { checksumsOf } from '../../shared/storage/checksums.js';
import { openRepositoryStorage, openStorage } from '../../shared/storage/open.js';
import { openBucket } from '../../shared/storage/s3-client.js';
import { removeVersion } from '../../shared/storage/s3-versions.js';
import { S3Storage } from '../../shared/storage/s3.js';
import { SignedUrlClient } from '../../shared/storage/signed-client.js';
import { awsStandIn, page, refusal, version, xml, type Reply, type Script } from '../harness/aws-stand-in.js';
import { fleetStorageAt, keysIn, useEnvironment } from '../harness/fleet-storage.js';
import { silentLog } from '../harness/mongo.js';
import { scratchFolder } from '../harness/scratch.js';

const data = Buffer.from('data');
const PLAIN = { versions: false, locks: false };
const LOCKING = { versions: true, locks: true };
const passing = { code: 'storage_unavailable', permanent: false };
const denied = { code: 'storage_denied', permanent: true };
const saying = (words: string) => ({ message: expect.stringContaining(words) });

/** A storage that makes one attempt per call. */
async function answering(script: Script, features: typeof PLAIN | null = PLAIN) {
  const { url, requests } = await awsStandIn(script);
  const bucket = await openBucket(url);
  return { bucket, requests, storage: new S3Storage(bucket, features ?? undefined) };
}

describe('a refusal', () => {
  const elsewhere = { 'x-amz-bucket-region': 'eu-west-1' };
  const moved = { code: 'bucket_elsewhere', permanent: true, ...saying('AWS_REGION to eu-west-1') };
  test.each<[Reply, object]>([
    [refusal(503, 'SlowDown'), passing],
    [refusal(500, 'InternalError'), passing],
    [refusal(400, 'RequestTimeout'), passing],
    [refusal(400, 'BadDigest'), passing],
    [refusal(400, 'KMS.ThrottlingException'), passing],
    [refusal(409, 'ConditionalRequestConflict'), passing],
    [refusal(307, 'TemporaryRedirect'), passing],
    [refusal(200, 'InternalError'), passing],
    [refusal(403, 'RequestTimeTooSkewed'), passing],
    [refusal(400, 'ExpiredToken'), { code: 'storage_denied', permanent: false }],
    [refusal(412, 'PreconditionFailed'), { code: 'object_exists' }],
    [refusal(403, 'AccessDenied'), denied],
    [refusal(400, 'KMS.DisabledException'), denied],
    [refusal(400, 'InvalidRequest'), denied],
    [refusal(501, 'NotImplemented'), denied],
    [refusal(301, 'PermanentRedirect', 'Moved', elsewhere), moved],
    [refusal(400, 'AuthorizationHeaderMalformed', 'Wrong region', elsewhere), moved],
  ])('of an upload is told for what it is, after one request: %j', async (reply, expected) => {
    const { storage, requests } = await answering(() => reply);
    await expect(storage.create('key', data)).rejects.toMatchObject(expected);
    expect(requests).toHaveLength(1);
  });

  test.each<[Reply, object]>([
    [refusal(404, 'NoSuchKey'), { code: 'object_missing' }],
    // What a missing key gets where the bucket may not be listed.
    [refusal(403, 'AccessDenied'), denied],
    [refusal(416, 'InvalidRange'), { code: 'object_truncated' }],
    [refusal(403, 'InvalidObjectState'), { ...denied, ...saying('archive storage class') }],
  ])('of a read is told for what it is: %j', async (reply, expected) => {
    const { storage } = await answering(() => reply);
    await expect(storage.read('key', { offset: 1, length: 1 })).rejects.toMatchObject(expected);
  });

  test.each(['', '404 page not found', '<html><body>Not Found</body></html>'])(
    'by a proxy whose server is down means neither a missing object nor a missing lock: %j',
    async (body) => {
      const proxy = () => (response: ServerResponse) => void response.writeHead(404).end(body);
      const { storage, bucket } = await answering(proxy);
      await expect(storage.read('key')).rejects.toMatchObject(passing);
      await expect(storage.extendLock('key', new Date())).rejects.toMatchObject(passing);
      await expect(new S3Storage(bucket).features()).rejects.toMatchObject(passing);
      const client = new SignedUrlClient('');
      onTestFinished(() => client.close());
      const signed = { url: `${bucket.endpoint}/backups/key`, headers: {} };
      await expect(client.get('key', signed)).rejects.toMatchObject(passing);
    },
  );

  test('for a wrong clock does not make a managed repository look like a plain one', async () => {
    const stored = [version('t/d/config', 'theirs', { IsLatest: true }), version('t/d/config', 'ours')];
    const { url } = await awsStandIn(
      ({ headers, key, query }) => {
        const signedAt = String(headers['x-amz-date']).replace(/(....)(..)(..T..)(..)/, '$1-$2-$3:$4:');
        if (Date.parse(signedAt) < Date.now() + HOUR / 2) return refusal(403, 'RequestTimeTooSkewed');
        if (query.has('versions')) return page([version('bkp-fleet.json', '1'), ...stored]);
        return key ? { body: query.get('versionId') ?? 'theirs' } : undefined;
      },
      { versions: true, clockAhead: HOUR },
    );
    expect(String(await (await openRepositoryStorage(`${url}/t/d`)).read('config'))).toBe('ours');
  });

  const lockedFor = (time: number): Reply => ({
    headers: { 'x-amz-object-lock-retain-until-date': new Date(Date.now() + time).toISOString() },
  });
  test.each<[string, Reply, object]>([
    ['Access Denied because object protected by object lock.', {}, { code: 'object_locked' }],
    ['Access Denied', lockedFor(DAY), { code: 'object_locked' }],
    ['Access Denied', lockedFor(-DAY), denied],
    ['Access Denied', { status: 405 }, denied],
    ['Access Denied', { status: 503 }, passing],
  ])('of a deletion is blamed on a lock only if there is one: %s %#', async (message, head, expected) => {
    const { bucket } = await answering(({ method }) =>
      method === 'HEAD' ? head : refusal(403, 'AccessDenied', message),
    );
    await expect(removeVersion(bucket, 'key', '1')).rejects.toMatchObject(expected);
  });
});

test('an upload that meets a conflict or a slowdown is sent again', async () => {
  const replies = [refusal(409, 'ConditionalRequestConflict'), refusal(503, 'SlowDown'), {}];
  const { url } = await awsStandIn(({ method }) => (method === 'PUT' ? replies.shift() : undefined));
  await (await openStorage(url)).create('key', data);
  expect(replies).toEqual([]);
});

test('a lock is sent in whole seconds with the checksum that it demands, and not at all once it is past', async () => {
  const { storage, requests } = await answering(
    ({ query }) => (query.get('prefix') === 'old' ? page([version('old', 'null')]) : undefined),
    LOCKING,
  );
  await storage.create('new', data, { lockedUntil: new Date('2100-01-01T00:00:00.001Z') });
  await storage.extendLock('old', new Date('2100-01-01T00:00:00.001Z'));
  await storage.create('new', data, { lockedUntil: new Date(0) });
  const [locked, extension, unlocked] = requests.filter(({ method }) => method === 'PUT');
  expect(locked!.headers).toMatchObject({
    'content-md5': checksumsOf(data).md5.toString('base64'),
    'x-amz-object-lock-retain-until-date': '2100-01-01T00:00:01Z',
  });
  expect(extension!.query.get('versionId')).toBe('null');
  expect(extension!.body).toContain('>2100-01-01T00:00:01Z<');
  expect(extension!.headers).toHaveProperty('x-amz-checksum-crc32');
  expect(unlocked!.headers).not.toHaveProperty('x-amz-object-lock-mode');
});

test.each<[string, (response: ServerResponse) => void]>([
  ['before it answers', () => undefined],
  [
    'in the middle of a body',
    (response) => void response.writeHead(200, { 'content-length': 99 }).write('<'),
  ],
])('a server that freezes %s ends every kind of call', async (_, freeze) => {
  const { storage, bucket } = await answering(() => freeze);
  const handler = bucket.client.config.requestHandler as unknown as {
    configProvider: Promise<object>;
    updateHttpClientConfig(name: string, value: number): void;
  };
  expect(await handler.configProvider).toMatchObject({ socketTimeout: 2 * MINUTE });
  handler.updateHttpClientConfig('socketTimeout', 50);
  const calls = [storage.read('key'), storage.create('key', data), storage.remove('key'), keysIn(storage)];
  expect(await Promise.allSettled(calls)).toMatchObject(calls.map(() => ({ reason: passing })));
});

describe('a listing', () => {
  const more = (NextKeyMarker: string, NextVersionIdMarker = '') => ({
    IsTruncated: true,
    NextKeyMarker,
    NextVersionIdMarker,
  });

  test("finds a key's first version across pages that are empty, or hold only a delete marker", async () => {
    const pages = [
      page([version('a', '3', { IsLatest: true, Size: 9 })], more('a', '3')),
      page([], more('a', '3')),
      page([xml('DeleteMarker', { Key: 'a', VersionId: '2' })], more('a', '2')),
      page([version('a', 'null'), version('b', '1')]),
    ];
    const { storage, requests } = await answering(() => pages.shift(), LOCKING);
    expect(await keysIn(storage)).toEqual(['a', 'b']);
    expect(await storage.versionOf('a')).toBe('null');
    expect(requests.map(({ query }) => query.get('version-id-marker'))).toEqual([null, '3', '3', '2']);
  });

  test('goes on after a folder without naming a version', async () => {
    const folder = (Prefix: string) => xml('CommonPrefixes', { Prefix });
    const { url } = await awsStandIn(({ query }) => {
      if (query.get('version-id-marker') === '') return refusal(400, 'InvalidArgument');
      if (query.get('prefix')) return page([version(`${query.get('prefix')}x`, '1', { IsLatest: true })]);
      if (query.has('key-marker')) return page([folder('b/'), version('marker', '1', { IsLatest: true })]);
      return page([folder('a/')], more('a/'));
    });
    expect((await takeCensus(await versionListing(url))).total).toEqual({ bytes: 12, objects: 3 });
  });

  test('without versions goes past an empty page, and leaves out names that cannot be ours', async () => {
    const names = ['a&amp;b', 'bell&#x7;', 'folder/', 'a//b', '../up', '007'];
    const pages = [
      page([], { IsTruncated: true, NextContinuationToken: 'next' }),
      page(names.map((Key) => xml('Contents', { Key, Size: 1 }))),
    ];
    expect(await keysIn((await answering(() => pages.shift())).storage)).toEqual(['007', 'a&b', 'bell\x07']);
  });

  test.each<Reply>([
    {},
    { body: '<html><p>Back soon</p></html>' },
    page([], { IsTruncated: true }),
    refusal(200, 'InternalError'),
  ])('that is cut short, or is none, never passes for an empty one: %j', async (reply) => {
    const { storage, bucket } = await answering(() => reply);
    await expect(keysIn(storage)).rejects.toMatchObject(passing);
    await expect(keysIn(new S3Storage(bucket, LOCKING))).rejects.toMatchObject(passing);
  });
});

test('under SSE-KMS, where no two ETags agree, a true copy is told from other content', async () => {
  const original = 'x'.repeat(100);
  const tops: Record<string, string> = {
    copied: original,
    early: `y${original.slice(1)}`,
    late: `${original.slice(1)}y`,
  };
  const { bucket } = await answering(({ key, query, headers }) => {
    const content = query.get('versionId') === 'top' ? tops[key]! : original;
    if (key) return { body: headers.range ? content.slice(0, 64) : content };
    const both = (name: string) => [
      version(name, 'top', { IsLatest: true, ETag: 'a' }),
      version(name, '1', { ETag: 'b' }),
    ];
    return page(Object.keys(tops).flatMap(both));
  });
  expect(await findTampering(bucket, '')).toMatchObject({ shadowed: 1, overwritten: 2 });
});

describe('a signed URL', () => {
  test('carries only the headers that AWS documents for an upload, and signs each', async () => {
    const { fleet, client } = await fleetStorageAt((await awsStandIn()).url);
    const request = await fleet.signPut('key', checksumsOf(data));
    const names = ['content-length', 'content-md5', 'host', 'if-none-match', 'x-amz-checksum-sha256'];
    expect(new URL(request.url).searchParams.get('X-Amz-SignedHeaders')).toBe(names.join(';'));
    await client.put('key', request, data);
  });

  test('is said to end with its temporary credentials, and is then refused so that a device asks for another', async () => {
    const { url } = await awsStandIn(({ query }) =>
      query.has('X-Amz-Signature') ? refusal(400, 'ExpiredToken') : undefined,
    );
    const end = new Date(Date.now() + 7 * MINUTE);
    useEnvironment({ AWS_SESSION_TOKEN: 'token', AWS_CREDENTIAL_EXPIRATION: end.toISOString() });
    const { fleet, client } = await fleetStorageAt(url);
    const request = await fleet.signGet('key');
    expect(request.expiresAt).toEqual(end);
    await expect(client.get('key', request)).rejects.toMatchObject({ code: 'storage_denied' });
  });

  test.each([
    ['backups', 'https://backups.s3.eu-west-1.amazonaws.com/key?'],
    // No certificate covers a name with dots.
    ['our.backups', 'https://s3.eu-west-1.amazonaws.com/our.backups/key?'],
  ])('for the bucket %s names its region', async (name, start) => {
    await awsStandIn();
    useEnvironment({ AWS_ENDPOINT_URL: '', AWS_REGION: 'eu-west-1' });
    // Signing sends nothing.
    const { client } = await openBucket(`s3://${name}`);
    expect(await getSignedUrl(client, new GetObjectCommand({ Bucket: name, Key: 'key' }))).toContain(start);
  });
});

test("a MinIO that fails to add a key for signing is not signed for with the coordinator's own", async () => {
  const { bucket } = await answering(({ method }) =>
    method === 'PUT' ? refusal(503, 'XMinioServerNotInitialized') : refusal(403, 'InvalidAccessKeyId'),
  );
  const options = { url: bucket.location, signingKey: data, log: silentLog };
  await expect(minioSigner(bucket, await identifyServer(bucket), options)).rejects.toMatchObject(passing);
});

describe("while our clock is far from the bucket's", () => {
  test('recover stops before it reads or writes anything', async () => {
    const { url, requests } = await awsStandIn(undefined, { clockAhead: -DAY });
    const settings = readSettings({ BKP_STORAGE_URL: url, BKP_STATE_DIR: scratchFolder() });
    const surroundings = { clock: systemClock, log: silentLog, teardown: new Teardown(silentLog) };
    await expect(recover(settings, surroundings)).rejects.toMatchObject({ code: 'clocks_differ' });
    expect(requests.map(({ method }) => method)).toEqual(['HEAD']);
  });

  test("maintenance's thread deletes nothing, even if told that the clocks agree", async () => {
    const listing = page([xml('Contents', { Key: 't/d/config', Size: 1 })]);
    const { url, requests } = await awsStandIn(
      ({ query }) => (query.has('list-type') ? listing : undefined),
      {
        clockAhead: -DAY,
      },
    );
    const now = new Date();
    const record = { _id: 'd', purging: true, locking_to: now, locked_until: now };
    const ledger = new Map([['config', { until: now, deleting: false }]]);
    const books = {
      situation: () => ({ now, floorDays: 0, record, ledger }),
      confirmClock() {},
      rule: () => record,
    };
    const { port1, port2: port } = new MessageChannel();
    onTestFinished(() => port1.close());
    createBirpc(books, {
      post: (sent) => port1.postMessage(sent),
      on: (listen) => port1.on('message', listen),
    });
    const task = { storageUrl: url, prefix: 't/d/', password: '', enforcesLocks: false, port };
    expect(await runMaintenance(task)).toMatchObject({
      result: { problem: expect.stringContaining('clock says') },
    });
    expect(requests.map(({ method }) => method)).not.toContain('DELETE');
  });
});
