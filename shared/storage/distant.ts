import pLimit from 'p-limit';
import { isPassing } from '../coded-error.js';
import type { RetryOptions } from '../retry.js';
import { KIB } from '../sizes.js';
import { readBody } from './http.js';
import { withRetries } from './retrying.js';
import type { ByteRange, Storage } from './storage.js';
import { AdaptiveUplink } from './uplink.js';
import { DownloadCut, type Wire } from './wire.js';

const FEWEST_DOWNLOADS = 2;
const SMALLEST_REQUEST = 64 * KIB;
const LARGEST_REQUEST = 512 * KIB;

/** `storage`, whose bodies pass through `wire`, made fit for a link that is slow or keeps breaking. */
export function distant(storage: Storage, wire: Wire, retrying: RetryOptions): Storage {
  const patient = withRetries(storage, retrying);
  const { limit } = wire.down;
  return {
    ...patient,
    uplink: new AdaptiveUplink(storage, wire, retrying),
    read:
      limit < Infinity
        ? readingWithin(limit, storage, patient)
        : (key, range) => readToEnd(patient, key, range),
  };
}

/**
 * An answer fills the system's buffers at the link's full speed, however slowly it is read.
 * So no more than about a second's worth is asked for at a time.
 */
function readingWithin(limit: number, storage: Storage, patient: Storage): Storage['read'] {
  const atOnce = Math.max(FEWEST_DOWNLOADS, Math.ceil(limit / LARGEST_REQUEST));
  const requestBytes = Math.max(SMALLEST_REQUEST, Math.ceil(limit / atOnce));
  const inTurn = pLimit(atOnce);
  let outages = 0;

  function request(key: string, range?: ByteRange): Promise<Buffer> {
    const outagesBefore = outages;
    return inTurn(() =>
      // Those that queued through an outage must not each wait it out again.
      readToEnd(outages === outagesBefore ? patient : storage, key, range).catch((error: unknown) => {
        if (isPassing(error)) outages++;
        throw error;
      }),
    );
  }

  return async (key, range) => {
    if (!range || range.length <= requestBytes) return request(key, range);
    const parts = Array.from({ length: Math.ceil(range.length / requestBytes) }, (_, part) => ({
      offset: range.offset + part * requestBytes,
      length: Math.min(requestBytes, range.length - part * requestBytes),
    }));
    return readBody(await Promise.all(parts.map((part) => request(key, part))));
  };
}

/** Each part that arrives renews the patience. Objects never change, so the parts fit. */
async function readToEnd(storage: Storage, key: string, range: ByteRange | undefined): Promise<Buffer> {
  const parts: Uint8Array[][] = [];
  for (let rest = range; ;) {
    try {
      const last = await storage.read(key, rest);
      return parts.length > 0 ? await readBody([...parts.flat(), last]) : last;
    } catch (error) {
      if (!(error instanceof DownloadCut)) throw error;
      const { pieces, received, missing } = error;
      parts.push(pieces);
      rest = { offset: (rest?.offset ?? 0) + received, length: rest ? rest.length - received : missing };
    }
  }
}
