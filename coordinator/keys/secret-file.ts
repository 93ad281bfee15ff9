import { randomBytes } from 'node:crypto';
import { chmod, readFile } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { hasCode, messageOf } from '../../shared/coded-error.js';
import { syncFolder } from '../../shared/filesystem/publish.js';
import { FolderStorage } from '../../shared/storage/folder.js';
import { errors } from '../errors.js';

/** The secret in a file, or undefined if there is no such file. */
export async function readSecretFile(path: string): Promise<string | undefined> {
  let secret: string;
  try {
    secret = (await readFile(path, 'utf8')).trim();
  } catch (error) {
    if (hasCode(error, 'ENOENT')) return undefined;
    throw errors.secret_unreadable(path, messageOf(error));
  }
  if (secret === '') throw errors.secret_unreadable(path, 'it is empty');
  // A start that was killed may have left its name unsynced. An operator's own file may be in a closed folder.
  await syncFolder(dirname(path)).catch(() => undefined);
  return secret;
}

/** Makes a random secret that only this user can read. If another process was first, gives that one. */
export async function createSecretFile(path: string): Promise<string> {
  const secret = randomBytes(32).toString('hex');
  try {
    // Folder storage writes whole, durably and never over another file, which is what a key needs.
    await new FolderStorage(dirname(path)).create(basename(path), Buffer.from(`${secret}\n`));
  } catch (error) {
    const theirs = hasCode(error, 'object_exists') ? await readSecretFile(path) : undefined;
    if (theirs === undefined) throw error;
    return theirs;
  }
  await chmod(path, 0o600);
  return secret;
}
