import { PATIENCE } from '../../shared/storage/retrying.js';
import { openBucket } from '../../shared/storage/s3-client.js';
import { versionPages } from '../../shared/storage/s3-versions.js';
import { isResticLock } from '../storage/tampering.js';
import { addTo, type Count, type Listing } from './listing.js';

/** Counts every version, since one that is replaced or hidden still costs. Delete markers hold nothing. */
export async function versionListing(storageUrl: string, pageSize = 1000): Promise<Listing> {
  const bucket = await openBucket(storageUrl);

  async function list(folder: string, delimiter?: string): Promise<Count & { folders: string[] }> {
    const count = { bytes: 0, objects: 0 };
    const folders = new Set<string>();
    const options = { Delimiter: delimiter, MaxKeys: pageSize, patience: PATIENCE };
    for await (const page of versionPages(bucket, folder, options)) {
      for (const { Size: bytes = 0 } of page.Versions ?? []) addTo(count, { bytes, objects: 1 });
      const covered = [
        ...(page.Versions ?? []).filter(({ IsLatest }) => !IsLatest),
        ...(page.DeleteMarkers ?? []),
      ];
      addTo(count, {
        bytes: 0,
        objects: 0,
        foreign: covered.filter(({ Key = '' }) => !isResticLock(Key)).length,
      });
      for (const { Prefix: inner } of page.CommonPrefixes ?? []) {
        if (inner) folders.add(inner.slice(bucket.prefix.length));
      }
    }
    return { ...count, folders: [...folders] };
  }

  return { location: bucket.location, level: (folder) => list(folder, '/'), below: list };
}
