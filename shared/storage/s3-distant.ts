import type { IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import { proxyVariable } from '../network/proxy.js';
import type { Limits } from '../network/rate.js';
import { TunnelingAgent } from '../network/tunnel.js';
import { distant } from './distant.js';
import { Forwarding } from './forwarding.js';
import { PATIENCE } from './retrying.js';
import { openBucket, type Bucket } from './s3-client.js';
import { openRepositoryBucket } from './s3-standalone.js';
import type { Storage } from './storage.js';
import { Wire } from './wire.js';

/** What we use of the SDK's requests and responses. */
interface Request {
  protocol: string;
  path: string;
  headers: Record<string, string>;
  body?: unknown;
}

interface Response {
  statusCode: number;
  headers: Record<string, string>;
  body: Readable;
}

/** After signing, and before the answer is parsed. */
const NEXT_TO_THE_SOCKET = { step: 'deserialize', priority: 'low' } as const;

/** A repository in a bucket, as a device reaches it: within its limits, through its proxy, over any link. */
export async function openDistantBucket(url: string, limits?: Limits): Promise<Storage> {
  // Only where it is needed: with an agent of ours, the SDK sends a body before the server has accepted it.
  const agent = proxyVariable('https') ? new TunnelingAgent({ keepAlive: true }) : undefined;
  const bucket = await openBucket(url, { httpsAgent: agent });
  const wire = new Wire(limits);
  passObjectsThrough(wire, bucket);
  forwardPlainRequests(bucket);
  return distant(await openRepositoryBucket(bucket), wire, PATIENCE);
}

function passObjectsThrough(wire: Wire, { client, location }: Bucket): void {
  client.middlewareStack.add(
    (next, { commandName }) =>
      async (args) => {
        const request = args.request as Request;
        if (commandName === 'PutObjectCommand' && request.body instanceof Uint8Array) {
          const body = Readable.from(wire.send(request.body));
          return next({ ...args, request: { ...request, body } }).finally(() => body.destroy());
        }
        const result = await next(args);
        const response = result.response as Response;
        if (commandName === 'GetObjectCommand' && response.statusCode < 300)
          response.body = Readable.from(wire.receive(response.body as IncomingMessage, location));
        return result;
      },
    NEXT_TO_THE_SOCKET,
  );
}

function forwardPlainRequests({ client }: Bucket): void {
  client.middlewareStack.add(
    (next) => async (args) => {
      const request = args.request as Request;
      const forwarding = Forwarding.to(new URL(`${request.protocol}//${request.headers.host}`));
      if (!forwarding) return next(args);
      const forwarded = { ...request, ...forwarding.request(request.path, request.headers) };
      const result = await next({ ...args, request: forwarded }).catch((error: unknown) => {
        throw forwarding.explain(error);
      });
      const { statusCode, headers, body } = result.response as Response;
      const failure = forwarding.failureIn(statusCode, headers);
      if (!failure) return result;
      body.destroy();
      throw failure;
    },
    NEXT_TO_THE_SOCKET,
  );
}
