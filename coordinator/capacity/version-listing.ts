import { ListObjectVersionsCommand } from '@aws-sdk/client-s3';
import { MINUTE } from '../../shared/clock.js';
import { retry } from '../../shared/retry.js';
import { explaining, openBucket } from '../../shared/storage/s3-client.js';
import { addTo, type Count, type Listing } from './listing.js';

/** Counts every version, since one that is replaced or hidden still costs. Delete markers hold nothing. */
export async function versionListing(storageUrl: string, pageSize = 1000): Promise<Listing> {
  const bucket = await openBucket(storageUrl);

  async function list(folder: string, delimiter?: string): Promise<Count & { folders: string[] }> {
    const count = { bytes: 0, objects: 0 };
    const folders = new Set<string>();
    const request = {
      Bucket: bucket.name,
      Prefix: bucket.prefix + folder,
      Delimiter: delimiter,
      MaxKeys: pageSize,
    };
    for (let markers = {}; ;) {
      const command = new ListObjectVersionsCommand({ ...request, ...markers });
      const page = await retry(() => explaining(bucket, folder, () => bucket.client.send(command)), {
        patience: MINUTE,
      });
      for (const { Size: bytes = 0 } of page.Versions ?? []) addTo(count, { bytes, objects: 1 });
      for (const { Prefix: inner } of page.CommonPrefixes ?? []) {
        if (inner) folders.add(inner.slice(bucket.prefix.length));
      }
      if (!page.IsTruncated) return { ...count, folders: [...folders] };
      markers = { KeyMarker: page.NextKeyMarker, VersionIdMarker: page.NextVersionIdMarker };
    }
  }

  return { location: bucket.location, level: (folder) => list(folder, '/'), below: list };
}
