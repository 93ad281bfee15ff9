import { KIB } from '../../shared/sizes.js';
import type { Server } from './server-make.js';

/**
 * AWS refuses an `x-amz-` header that a URL was not signed for. Other servers obey it, and headers of their own too.
 * A signature cannot say that a header must be absent, so each harmful one is signed with a value that does nothing.
 */
export interface Pins {
  /** Signed, and to be sent. */
  headers: Record<string, string>;
  /** Signed as headers, but carried in the URL. */
  inQuery: Record<string, string>;
}

/** `x-amz-copy-source` turns an upload into a copy, even over a pack. Every copy fails this condition, and uploads ignore it. */
const NO_COPY = { 'x-amz-copy-source-if-match': '"no-such-object"' };

const LOCK = ['x-amz-object-lock-mode', 'x-amz-object-lock-retain-until-date'];
const HOLD_AND_ENCRYPTION = [
  'x-amz-object-lock-legal-hold',
  'x-amz-server-side-encryption',
  'x-amz-server-side-encryption-aws-kms-key-id',
  'x-amz-server-side-encryption-customer-algorithm',
];

/** SeaweedFS takes an empty header for an absent one. It also stores its internal ones as they come. */
const SEAWEEDFS_EMPTY = [
  ...HOLD_AND_ENCRYPTION,
  'x-amz-acl',
  'x-amz-storage-class',
  'x-amz-tagging',
  'seaweed-x-amz-legal-hold',
  'seaweed-x-amz-object-lock-mode',
  'seaweed-x-amz-retention-until-date',
  'seaweed-x-amz-version-id',
];

/** MinIO stores these from the query as well. */
const MINIO_NEUTRAL = {
  'x-amz-storage-class': 'STANDARD',
  'x-amz-tagging': '',
  'x-amz-replication-status': '',
};
/** MinIO minds even an empty header, but looks in the query for a signed one that is not sent. No header can hold this. */
const UNSENDABLE = '\x01';
/** A version that is dated back would become the first of its key. */
const MINIO_FORBIDDEN = [...HOLD_AND_ENCRYPTION, 'x-minio-source-mtime', 'x-minio-source-etag'];

/** MinIO refuses a request whose headers' names and values, other than `Host`, come to more. */
const MINIO_HEADER_BYTES = 8 * KIB;
/** What agents add. Together they are shorter than any name that marks an object as encrypted. */
const UNSIGNED = { expect: '100-continue', connection: 'keep-alive' };
const BALLAST = 'x-bkp-ballast';

/**
 * The `X-Minio-Replication-` headers cannot be pinned, as MinIO stores them whatever their value, also from the query.
 * This header leaves no room for them beside `signed`. Nor does it for a proxy's, so it is only for fragile sizes.
 */
export function minioBallast(signed: Record<string, string>): Record<string, string> {
  const taken = Object.entries({ ...signed, ...UNSIGNED }).flat();
  return { [BALLAST]: 'x'.repeat(MINIO_HEADER_BYTES - taken.join('').length - BALLAST.length) };
}

export function pinsForGet({ takesPrefix }: Server): Pins {
  return { headers: takesPrefix ? { 'x-forwarded-prefix': '' } : {}, inQuery: {} };
}

export function pinsForPut(server: Server, isLocked: boolean): Pins {
  const lock = isLocked ? [] : LOCK;
  switch (server.make) {
    case 'aws':
      return { headers: {}, inQuery: {} };
    case 'minio':
      return {
        headers: { ...NO_COPY, ...MINIO_NEUTRAL },
        inQuery: all([...MINIO_FORBIDDEN, ...lock], UNSENDABLE),
      };
    case 'seaweedfs':
      return {
        headers: { ...NO_COPY, ...pinsForGet(server).headers, ...all([...SEAWEEDFS_EMPTY, ...lock], '') },
        inQuery: {},
      };
    case 'other':
      return { headers: NO_COPY, inQuery: {} };
  }
}

function all(names: string[], value: string): Record<string, string> {
  return Object.fromEntries(names.map((name) => [name, value]));
}
