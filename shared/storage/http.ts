import type { BkpError } from '../coded-error.js';
import { denials, storageErrors } from './errors.js';
import type { ByteRange } from './storage.js';

/** A refusal from S3, or from the coordinator's folder server, which answers with the same statuses. */
export interface Refusal {
  status: number;
  /** S3's name for the error, where there is one. */
  code: string;
  message: string;
}

/** MinIO answers 500 with the system's words when its disk fills during a write. */
const FULL = /StorageFull|QuotaExceeded|no space left on device/;
/** These come with 400, as do a timeout and a body that was spoilt on its way, but would come again. */
const UNACCEPTABLE =
  /^(InvalidRequest|InvalidArgument|InvalidToken|Authorization\w+|KMS\.(?!Throttling)\w+)$/;

export function explainRefusal(location: string, key: string, { status, code, message }: Refusal): BkpError {
  if (status === 507 || FULL.test(`${code} ${message}`)) return storageErrors.storage_full(location);
  if (code === 'NoSuchBucket') return storageErrors.bucket_missing(location);
  if (code === 'ExpiredToken' || code === 'TokenRefreshRequired') return denials.expired(location);
  if (code === 'InvalidObjectState') return denials.archived(key);
  if (status === 501 || (status === 400 && UNACCEPTABLE.test(code))) {
    return denials.unacceptable(location, message.replace(/\.$/, ''));
  }
  if (status === 404) return storageErrors.object_missing(key);
  if (status === 412) return storageErrors.object_exists(key);
  if (status === 416) return storageErrors.object_truncated(key);
  if (status === 301 || status === 401 || status === 403) {
    return storageErrors.storage_denied(location, message);
  }
  return storageErrors.storage_unavailable(location, `${message} (HTTP ${status})`);
}

/** A 404 with neither a code nor a request id. Nothing is missing for that. */
export function notTheServer(location: string): BkpError {
  return storageErrors.storage_unavailable(location, 'something else answers for it (HTTP 404)');
}

/** HTTP has no empty range, so that asks for one byte, which `cutToRange` drops. */
export function rangeHeader({ offset, length }: ByteRange): string {
  return length === 0 ? 'bytes=0-0' : `bytes=${offset}-${offset + length - 1}`;
}

/** A server shortens a range that passes the object's end, where we promise an error. */
export function cutToRange(key: string, body: Buffer, range: ByteRange | undefined): Buffer {
  if (!range) return body;
  if (body.length < range.length) throw storageErrors.object_truncated(key);
  return body.subarray(0, range.length);
}

/** Reads a body into memory of its own, which the engine can hand to a worker thread. */
export async function readBody(body: AsyncIterable<Uint8Array> | Uint8Array[]): Promise<Buffer> {
  const pieces: Uint8Array[] = [];
  for await (const piece of body) pieces.push(piece);
  const whole = Buffer.allocUnsafeSlow(pieces.reduce((sum, piece) => sum + piece.length, 0));
  let filled = 0;
  for (const piece of pieces) {
    whole.set(piece, filled);
    filled += piece.length;
  }
  return whole;
}
