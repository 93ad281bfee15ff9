import { createHash } from 'node:crypto';
import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { BkpError, messageOf } from '../../shared/coded-error.js';
import { storageErrors } from '../../shared/storage/errors.js';
import type { FolderStorage } from '../../shared/storage/folder.js';
import { free, movable } from '../../shared/threads/memory.js';
import type { FleetStorageOptions } from './fleet-storage.js';
import { decodeGrant, type Grant } from './grant.js';

type PutGrant = Extract<Grant, { method: 'PUT' }>;

/** The statuses that S3 gives for the same failures, so that one client serves both. */
const STATUS_OF: Record<string, number> = {
  upload_mismatch: 400,
  url_refused: 403,
  storage_denied: 403,
  object_missing: 404,
  object_exists: 412,
  object_truncated: 416,
  storage_full: 507,
};

/** Answers signed URLs from a folder, streaming both ways. */
export function objectRequestHandler(
  storage: FolderStorage,
  { signingKey, clock, log }: Pick<FleetStorageOptions, 'signingKey' | 'clock' | 'log'>,
): RequestListener {
  /** One URL could otherwise be replayed many times at once, each into an unfinished file that no quota counts. */
  const uploads = new Map<string, IncomingMessage>();

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const grant = decodeGrant(signingKey, request.url ?? '');
    if (!grant || grant.method !== request.method || grant.expires < clock.now().getTime()) {
      // A stranger's body is not worth reading to its end.
      response.setHeader('connection', 'close');
      throw storageErrors.url_refused();
    }
    if (grant.method === 'GET') return sendObject(storage, grant.key, request.headers.range, response);
    if (request.headers['content-length'] !== String(grant.size)) {
      throw storageErrors.upload_mismatch(grant.key);
    }
    const upload = grant.key + grant.sha256;
    // The newer one stays, since the older may be what a broken link left behind.
    uploads.get(upload)?.destroy();
    uploads.set(upload, request);
    try {
      await storage.create(grant.key, verified(request, grant));
    } finally {
      if (uploads.get(upload) === request) uploads.delete(upload);
    }
    response.end();
  }

  return (request, response) => {
    answer(request, response).catch((error: unknown) => {
      if (response.headersSent || request.socket.destroyed) return void response.destroy();
      const status = (error instanceof BkpError && STATUS_OF[error.code]) || 503;
      if (status >= 500) log.error({ reason: messageOf(error) }, 'The storage folder failed a request');
      // Drained, so that a sender in mid-upload hears the reason and not a reset.
      request.resume();
      response.writeHead(status).end();
    });
  };
}

/** The request's body, failing at its end if it is not what was signed for. */
async function* verified(request: IncomingMessage, grant: PutGrant): AsyncGenerator<Buffer> {
  const hash = createHash('sha256');
  for await (const piece of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    hash.update(piece);
    yield piece;
    // Left to the collector, they set off full collections that take a third of the coordinator's time.
    free(movable([piece]));
  }
  if (hash.digest('hex') !== grant.sha256) throw storageErrors.upload_mismatch(grant.key);
}

async function sendObject(
  storage: FolderStorage,
  key: string,
  range: string | undefined,
  response: ServerResponse,
): Promise<void> {
  const file = await storage.openObject(key);
  try {
    const { size } = await file.stat();
    // HTTP lets a server ignore a range that it does not understand.
    const [, first, last] = /^bytes=(\d+)-(\d*)$/.exec(range ?? '') ?? [];
    const start = Number(first ?? 0);
    const end = Math.min(last ? Number(last) : Infinity, size - 1);
    if (first !== undefined) {
      if (start > end) throw storageErrors.object_truncated(key);
      response.statusCode = 206;
      response.setHeader('content-range', `bytes ${start}-${end}/${size}`);
    }
    response.setHeader('content-length', end - start + 1);
    if (size === 0) response.end();
    else await pipeline(file.createReadStream({ start, end, highWaterMark: 1 << 19 }), response);
  } finally {
    await file.close();
  }
}
