import { z } from 'zod';
import { MINUTE, type Clock } from '../../shared/clock.js';
import type { Logger } from '../../shared/log.js';
import type { Checksums } from '../../shared/storage/checksums.js';
import type { SignedRequest } from '../../shared/storage/signed-request.js';
import type { Storage } from '../../shared/storage/storage.js';

/** A request must begin within this time. It may take longer to finish. */
export const URL_LIFETIME = 10 * MINUTE;

/** What keeps a backup from being deleted early. */
export const protectionSchema = z
  .enum(['object_lock', 'coordinator', 'none'])
  .describe(
    'object_lock: the bucket was proven to refuse deletion, to anyone. coordinator: a folder, safe from ' +
      'devices but not from root on the coordinator. none: a bucket without the lock, safe from devices only',
  );

export type Protection = z.infer<typeof protectionSchema>;

export const tamperingSchema = z.object({
  objects_checked: z.int(),
  hidden: z.int().describe('Objects under a delete marker'),
  overwritten: z.int().describe('Objects under a version with other content'),
  shadowed: z.int().describe('Objects that read right, but have later versions or markers'),
  delete_markers: z.int(),
  later_versions: z.int(),
  later_bytes: z.int(),
  examples: z.array(z.object({ key: z.string(), state: z.enum(['hidden', 'overwritten', 'shadowed']) })),
});

export type Tampering = z.infer<typeof tamperingSchema>;

export function noTampering(): Tampering {
  const objects = { objects_checked: 0, hidden: 0, overwritten: 0, shadowed: 0 };
  return { ...objects, delete_markers: 0, later_versions: 0, later_bytes: 0, examples: [] };
}

/** Delete markers and later versions below a folder, which is empty or ends in a slash. */
export interface VersionHistory {
  findTampering(folder: string, signal?: AbortSignal): Promise<Tampering>;
  undoTampering(folder: string): Promise<{ found: Tampering; remaining: Tampering }>;
}

export interface GuardedStorage {
  /** Locking and deleting fail with `clocks_differ` while our clock is far from the storage's. */
  storage: Storage;
  /** That same check, for before a time is written down anywhere else. Cheap. */
  confirmClock(): Promise<void>;
}

/** The storage of all devices: direct for the coordinator, behind signed URLs for agents. */
export interface FleetStorage extends GuardedStorage {
  protection: Protection;
  /** Whether it enforces an upload's SHA-256 for certain, and so spares devices the slower MD5. */
  ignoresMd5: boolean;
  /** Only a bucket that keeps versions has one. */
  history?: VersionHistory;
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
  /** These four say how a folder is served. A bucket needs none of them. */
  publicHost: string;
  bindHost: string;
  port: number;
  tls: { key: string | Buffer; cert: string | Buffer };
  /** The secret behind a folder's URLs, and MinIO's. */
  signingKey: Buffer;
  clock: Clock;
  log: Logger;
}
