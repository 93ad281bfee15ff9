import { createHash } from 'node:crypto';

/** What an upload is bound to. There are two checksums because some S3 servers enforce only MD5. */
export interface Checksums {
  size: number;
  sha256: Buffer;
  md5: Buffer;
}

export function checksumsOf(data: Uint8Array): Checksums {
  return {
    size: data.length,
    sha256: createHash('sha256').update(data).digest(),
    md5: createHash('md5').update(data).digest(),
  };
}
