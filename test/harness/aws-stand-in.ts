import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { useEnvironment } from './fleet-storage.js';

export interface Asked extends Pick<IncomingMessage, 'method' | 'headers'> {
  /** Empty for the bucket itself. */
  key: string;
  query: URLSearchParams;
  body: string;
}

export type Reply = { status?: number; headers?: Record<string, string>; body?: string };
/** Undefined leaves the answer to the stand-in. A function answers by itself, or never. */
export type Script = (asked: Asked) => Reply | ((response: ServerResponse) => void) | undefined;

export const xml = (name: string, fields: Record<string, unknown>, more = '') =>
  `<${name}>${Object.entries(fields)
    .map(([field, value]) => `<${field}>${value}</${field}>`)
    .join('')}${more}</${name}>`;

export const refusal = (status: number, Code: string, Message = Code, headers = {}): Reply => ({
  status,
  headers,
  body: xml('Error', { Code, Message }),
});

/** The versions of a listing's page. */
export const version = (Key: string, VersionId: string, more = {}) =>
  xml('Version', { Key, VersionId, Size: 4, ...more });

export const page = (entries: string[], more = {}): Reply => ({
  body: xml('ListVersionsResult', { IsTruncated: false, ...more }, entries.join('')),
});

/** A loopback server for answers that AWS documents and MinIO never gives. It stores nothing and checks no signature. */
export async function awsStandIn(
  script: Script = () => undefined,
  { versions = false, clockAhead = 0 } = {},
) {
  const requests: Asked[] = [];
  function usual({ method, key, query, headers }: Asked): Reply {
    const signed =
      /SignedHeaders=([^,]+)/.exec(headers.authorization ?? '')?.[1] ?? query.get('X-Amz-SignedHeaders');
    if (Object.keys(headers).some((name) => name.startsWith('x-amz-') && !signed?.split(';').includes(name)))
      return refusal(403, 'AccessDenied', 'There were headers present in the request which were not signed');
    if (query.has('versioning'))
      return { body: xml('VersioningConfiguration', versions ? { Status: 'Enabled' } : {}) };
    if (query.has('object-lock')) return refusal(404, 'ObjectLockConfigurationNotFoundError');
    if (method === 'GET' && key === '') return page([]);
    return key !== '' && ['GET', 'HEAD'].includes(method!) ? refusal(404, 'NoSuchKey') : {};
  }

  const server = createServer(async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url!, 'http://host');
    const key = decodeURIComponent(pathname.slice('/backups/'.length));
    const { method, headers } = request;
    const asked = { method, headers, key, query, body: String(await buffer(request).catch(() => '')) };
    requests.push(asked);
    const reply = script(asked) ?? usual(asked);
    if (typeof reply === 'function') return reply(response);
    const date = new Date(Date.now() + clockAhead).toUTCString();
    response.writeHead(reply.status ?? 200, {
      server: 'AmazonS3',
      'x-amz-request-id': '1',
      date,
      ...reply.headers,
    });
    response.end(reply.body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  useEnvironment({
    AWS_ENDPOINT_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    AWS_ACCESS_KEY_ID: 'bkp-test',
    AWS_SECRET_ACCESS_KEY: 'bkp-test-secret',
    AWS_REGION: 'us-east-1',
  });
  return { url: 's3://backups', requests };
}
