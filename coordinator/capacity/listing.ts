import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { hasCode } from '../../shared/coded-error.js';
import { storageKind } from '../../shared/storage/open.js';

export interface Count {
  bytes: number;
  objects: number;
  /** The delete markers and replaced versions that were seen, if any. We write neither. */
  foreign?: number;
}

/** All that takes up space in storage, which in a bucket is more than can be read by key. */
export interface Listing {
  location: string;
  /** The objects directly in `folder` (empty, or ending in a slash), and the folders in it. */
  level(folder: string): Promise<Count & { folders: string[] }>;
  /** The objects at any depth. */
  below(folder: string): Promise<Count>;
}

export async function openListing(storageUrl: string): Promise<Listing> {
  if (storageKind(storageUrl) === 'folder') return folderListing(storageUrl);
  return (await import('./version-listing.js')).versionListing(storageUrl);
}

/** It blocks its thread. Asynchronous calls cost several times as much, and queue before the coordinator's own. */
function folderListing(location: string): Listing {
  function level(folder: string): Count & { folders: string[] } {
    const found = { bytes: 0, objects: 0, folders: [] as string[] };
    const path = join(location, folder);
    for (const entry of unlessGone(() => readdirSync(path, { withFileTypes: true })) ?? []) {
      // Only root may read lost+found.
      if (entry.isDirectory() && entry.name !== 'lost+found') found.folders.push(`${folder}${entry.name}/`);
      const file = entry.isFile() ? unlessGone(() => statSync(`${path}/${entry.name}`)) : undefined;
      if (file) addTo(found, { bytes: file.size, objects: 1 });
    }
    return found;
  }
  function below(folder: string): Count {
    const { folders, ...count } = level(folder);
    for (const inner of folders) addTo(count, below(inner));
    return count;
  }
  return {
    location,
    level: (folder) => Promise.resolve(folder).then(level),
    below: (folder) => Promise.resolve(folder).then(below),
  };
}

export function addTo(total: Count, { bytes, objects, foreign }: Count): void {
  total.bytes += bytes;
  total.objects += objects;
  if (foreign) total.foreign = (total.foreign ?? 0) + foreign;
}

/** Uploads are renamed and packs pruned while the walk goes on. */
function unlessGone<T>(call: () => T): T | undefined {
  try {
    return call();
  } catch (error) {
    if (!hasCode(error, 'ENOENT')) throw error;
    return undefined;
  }
}
