import { link, lstat, open, rename } from 'node:fs/promises';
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

export async function syncFolder(folder: string): Promise<void> {
  const handle = await open(folder);
  try {
    await handle.sync();
  } catch (error) {
    // Some network file systems cannot sync a folder; theirs are durable once the server answers.
    if (!hasCode(error, 'EINVAL', 'ENOTSUP')) throw error;
  } finally {
    await handle.close();
  }
}
