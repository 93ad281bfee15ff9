import { closeSync, fsyncSync, openSync } from 'node:fs';
import { link, lstat, mkdir, open, opendir, rename } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { hasCode } from '../coded-error.js';

/** Gives a finished file its name, unless the name is taken. The old name may remain, for the caller to remove. */
export async function publish(unfinished: string, path: string): Promise<boolean> {
  try {
    await link(unfinished, path);
    return true;
  } catch (error) {
    if (hasCode(error, 'EEXIST')) return false;
    // exFAT and some network shares have no hard links.
    if (!hasCode(error, 'EPERM', 'ENOTSUP', 'ENOSYS')) throw error;
  }
  if (await lstat(path).catch(() => undefined)) return false;
  await rename(unfinished, path);
  return true;
}

/** Some network file systems cannot sync a folder; theirs are durable once the server answers. */
const CANNOT_SYNC = ['EINVAL', 'ENOTSUP'];
/** A folder above ours may be closed to us, or on a read-only disk. */
const NOT_OURS = ['EACCES', 'EPERM', 'EROFS'];

/** Makes the folder's names, and its removals, survive a power cut. */
export async function syncFolder(folder: string): Promise<void> {
  const handle = await open(folder);
  try {
    await handle.sync();
  } catch (error) {
    if (!hasCode(error, ...CANNOT_SYNC)) throw error;
  } finally {
    await handle.close();
  }
}

export function syncFolderSync(folder: string): void {
  const fd = openSync(folder, 'r');
  try {
    fsyncSync(fd);
  } catch (error) {
    if (!hasCode(error, ...CANNOT_SYNC)) throw error;
  } finally {
    closeSync(fd);
  }
}

/** Makes the whole way to a folder durable, whoever made it. */
export function syncFoldersAbove(folder: string): void {
  for (let below = resolve(folder); below !== dirname(below); below = dirname(below)) {
    try {
      syncFolderSync(dirname(below));
    } catch (error) {
      if (!hasCode(error, ...NOT_OURS)) throw error;
    }
  }
}

/**
 * Makes a private folder, and those above it, durably. Nothing goes into one before its name is synced,
 * so one that holds anything is durable. An empty one may be another writer's, who has not got that far.
 */
export async function makeFolderDurably(folder: string): Promise<void> {
  const parent = dirname(folder);
  if (parent === folder || (await holdsAnything(folder).catch(() => false))) return;
  await makeFolderDurably(parent);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await syncFolder(parent).catch((error: unknown) => {
    if (!hasCode(error, ...NOT_OURS)) throw error;
  });
}

async function holdsAnything(folder: string): Promise<boolean> {
  const entries = await opendir(folder, { bufferSize: 1 });
  return (await entries.read().finally(() => entries.close())) !== null;
}
