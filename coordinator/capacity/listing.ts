import { readdir, stat } from 'node:fs/promises';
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

function folderListing(location: string): Listing {
  async function level(folder: string): Promise<Count & { folders: string[] }> {
    const found = { bytes: 0, objects: 0, folders: [] as string[] };
    const entries = (await unlessGone(readdir(join(location, folder), { withFileTypes: true }))) ?? [];
    await Promise.all(
      entries.map(async (entry) => {
        // Only root may read lost+found.
        if (entry.isDirectory() && entry.name !== 'lost+found') found.folders.push(`${folder}${entry.name}/`);
        const file = entry.isFile() ? await unlessGone(stat(join(location, folder, entry.name))) : undefined;
        if (file) addTo(found, { bytes: file.size, objects: 1 });
      }),
    );
    return found;
  }
  async function below(folder: string): Promise<Count> {
    const { folders, ...count } = await level(folder);
    for (const inner of folders) addTo(count, await below(inner));
    return count;
  }
  return { location, level, below };
}

export function addTo(total: Count, { bytes, objects, foreign }: Count): void {
  total.bytes += bytes;
  total.objects += objects;
  if (foreign) total.foreign = (total.foreign ?? 0) + foreign;
}

/** Uploads are renamed and packs pruned while the walk goes on. */
function unlessGone<T>(call: Promise<T>): Promise<T | undefined> {
  return call.catch((error: unknown) => {
    if (!hasCode(error, 'ENOENT')) throw error;
    return undefined;
  });
}
