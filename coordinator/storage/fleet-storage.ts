import { MINUTE, type Clock } from '../../shared/clock.js';
import type { Logger } from '../../shared/log.js';
import type { Checksums } from '../../shared/storage/checksums.js';
import type { SignedRequest } from '../../shared/storage/signed-request.js';
import type { Storage } from '../../shared/storage/storage.js';

/** A request must begin within this time. It may take longer to finish. */
export const URL_LIFETIME = 10 * MINUTE;

/** The storage of all devices: direct for the coordinator, behind signed URLs for agents. */
export interface FleetStorage {
  storage: Storage;
  /** Leave to read one object, whole or by `Range`. */
  signGet(key: string): Promise<SignedRequest>;
  /** Leave to store exactly this content under this key and lock, unless an object is already there. */
  signPut(key: string, content: Checksums, lockedUntil?: Date): Promise<SignedRequest>;
  /** The repository at `prefix`, as stock restic's `--repo` takes it. */
  resticLocation(prefix: string): string;
  close(): Promise<void>;
}

export interface FleetStorageOptions {
  /** A folder, or `s3://bucket/prefix`. */
  url: string;
  /** These five say how a folder is served. A bucket needs none of them. */
  publicHost: string;
  bindHost: string;
  port: number;
  tls: { key: string | Buffer; cert: string | Buffer };
  signingKey: Buffer;
  clock: Clock;
  log: Logger;
}
