import { once } from 'node:events';
import { statfsSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { DeleteObjectCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { takeCensus } from '../../coordinator/capacity/census.js';
import { freeSpaceGauge, type AdminAddresses } from '../../coordinator/capacity/free-space.js';
import { openListing } from '../../coordinator/capacity/listing.js';
import { versionListing } from '../../coordinator/capacity/version-listing.js';
import { s3Servers } from '../harness/s3-servers.js';
import type { SeaweedFs } from '../harness/seaweedfs.js';

afterEach(() => vi.unstubAllEnvs());

function useVariables(variables: Record<string, string>) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
}

function freeSpace(addresses: Partial<AdminAddresses> = {}) {
  return freeSpaceGauge('s3://backups', { minio: undefined, seaweedVolumes: [], ...addresses })();
}

async function serve(answer: RequestListener) {
  const server = createServer(answer);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

describe.each(s3Servers())('on %s', (name, server) => {
  test('a count includes replaced and hidden versions', async () => {
    const { client, env, lockedUrl } = server();
    useVariables(env);
    const sizes = [
      ['fleet/marker', 1],
      ['fleet/a/1/data/x', 10],
      ['fleet/a/1/data/x', 20],
      ['fleet/a/2/y', 300],
      ['fleet/b/1/hidden', 4000],
      ['beside/z', 50_000],
    ] as const;
    for (const [Key, size] of sizes) {
      await client.send(new PutObjectCommand({ Bucket: 'locked', Key, Body: Buffer.alloc(size) }));
    }
    await client.send(new DeleteObjectCommand({ Bucket: 'locked', Key: 'fleet/b/1/hidden' }));

    const { total, prefixes } = await takeCensus(await openListing(`${lockedUrl}/fleet`));
    expect(total).toEqual({ bytes: 4331, objects: 5, foreign: 3 });
    expect(Object.fromEntries(prefixes)).toEqual({
      a: { bytes: 330, objects: 3, foreign: 1 },
      b: { bytes: 4000, objects: 1, foreign: 2 },
    });
  });

  test('a count of a bucket without versions goes past the first page', async () => {
    const { client, env, url } = server();
    useVariables(env);
    const keys = [
      'marker',
      ...Array.from({ length: 5 }, (_, position) => `a/1/${position}`),
      'a/2/x',
      'a/3/x',
      'b/1/x',
    ];
    for (const Key of keys) await client.send(new PutObjectCommand({ Bucket: 'backups', Key, Body: 'xy' }));
    expect((await takeCensus(await versionListing(url, 2))).total).toEqual({ bytes: 18, objects: 9 });
  });

  test("free space is the server's own figure", async () => {
    useVariables(server().env);
    const seaweedVolumes = name === 'SeaweedFS' ? [(server() as SeaweedFs).volumeUrl] : [];
    const { basis, bytes } = await freeSpace({ seaweedVolumes });
    const { bavail, bsize } = statfsSync(tmpdir());
    expect(basis).toBe(name.toLowerCase());
    expect(bytes! / (bavail * bsize)).toBeCloseTo(1, 0);
  });

  test('with keys that are refused there is no figure', async () => {
    useVariables({ ...server().env, AWS_SECRET_ACCESS_KEY: 'wrong' });
    expect(await freeSpace()).toMatchObject({ basis: name === 'MinIO' ? 'unanswered' : 'none', bytes: null });
  });
});

test('a server of another make is never sent an administration request', async () => {
  const requests: string[] = [];
  const endpoint = await serve(({ method, url }, response) => {
    requests.push(`${method} ${url}`);
    response.writeHead(403, { server: 'Other' }).end();
  });
  useVariables({ AWS_ENDPOINT_URL: endpoint });
  expect(await freeSpace()).toMatchObject({ basis: 'none', bytes: null });
  expect(requests).toEqual(['HEAD /backups']);
});

test('a redirect is not followed', async () => {
  const elsewhere = vi.fn<RequestListener>((_request, response) => void response.end());
  const location = await serve(elsewhere);
  const volume = await serve((_request, response) => void response.writeHead(302, { location }).end());
  expect(await freeSpace({ seaweedVolumes: [volume] })).toMatchObject({ basis: 'unanswered', bytes: null });
  expect(elsewhere).not.toHaveBeenCalled();
});

test('on AWS nothing is asked', async () => {
  const fetch = vi.spyOn(globalThis, 'fetch').mockRejectedValue(new Error('No request may leave this test.'));
  onTestFinished(() => fetch.mockRestore());
  useVariables({ AWS_ENDPOINT_URL: '', AWS_ENDPOINT_URL_S3: '', AWS_REGION: 'us-east-1' });
  expect(await freeSpace()).toMatchObject({ basis: 'none' });
  useVariables({ AWS_ENDPOINT_URL: 'https://s3.us-east-1.amazonaws.com' });
  expect(await freeSpace()).toMatchObject({ basis: 'none' });
  expect(fetch).not.toHaveBeenCalled();
});
