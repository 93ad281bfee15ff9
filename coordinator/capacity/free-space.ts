import { statfs } from 'node:fs/promises';
import { messageOf } from '../../shared/coded-error.js';
import { storageKind } from '../../shared/storage/open.js';
import type { FreeSpace } from './saturation.js';

/** Where the operator has said that the storage's administration API is. */
export interface AdminAddresses {
  minio: string | undefined;
  seaweedVolumes: string[];
}

export type FreeSpaceGauge = () => Promise<FreeSpace>;

/** Asks the storage afresh each time, but once for all who ask together. It never rejects. */
export function freeSpaceGauge(storageUrl: string, addresses: AdminAddresses): FreeSpaceGauge {
  async function measure(): Promise<FreeSpace> {
    if (storageKind(storageUrl) === 's3') {
      return (await import('./bucket-space.js')).bucketFreeSpace(storageUrl, addresses);
    }
    const { bavail, bsize } = await statfs(storageUrl);
    return { basis: 'file_system', bytes: bavail * bsize, explanation: "From the folder's file system." };
  }

  let asking: Promise<FreeSpace> | undefined;
  return () =>
    (asking ??= measure()
      .catch(unanswered)
      .finally(() => (asking = undefined)));
}

function unanswered(error: unknown): FreeSpace {
  const explanation = `The storage did not give its free space: ${messageOf(error)}`;
  return { basis: 'unanswered', bytes: null, explanation };
}
