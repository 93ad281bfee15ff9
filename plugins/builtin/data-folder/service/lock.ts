import { closeSync, constants, fstatSync, lstatSync, openSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { hasCode, loadSystemCalls, messageOf } from '../../../sdk/index.js';
import { errors } from '../errors.js';
import { LOCK_FILE } from '../names.js';

const { O_RDWR, O_RDONLY, O_CREAT, O_NOFOLLOW } = constants;

/** One run or restore for each data folder. The lock is the kernel's, so it ends with its holder. Returns its release. */
export async function lockData(data: string): Promise<() => void> {
  const { tryLock } = await loadSystemCalls();
  const path = join(data, LOCK_FILE);
  for (;;) {
    const fd = openLock(data, path);
    if (!tryLock(fd)) {
      closeSync(fd);
      throw errors.backup_running();
    }
    // Its last holder may have removed the file between our opening and locking it.
    if (lstatSync(path, { throwIfNoEntry: false })?.ino === fstatSync(fd).ino) {
      return () => {
        try {
          rmSync(path, { force: true });
        } finally {
          closeSync(fd);
        }
      };
    }
    closeSync(fd);
  }
}

function openLock(data: string, path: string): number {
  try {
    // NFS locks only what is open for writing. Elsewhere reading will do, for a file that root left behind.
    try {
      return openSync(path, O_RDWR | O_CREAT | O_NOFOLLOW, 0o644);
    } catch (error) {
      if (!hasCode(error, 'EACCES') || !lstatSync(path, { throwIfNoEntry: false })) throw error;
      return openSync(path, O_RDONLY | O_NOFOLLOW);
    }
  } catch (error) {
    throw errors.data_unusable(data, hasCode(error, 'ENOENT') ? 'it does not exist' : messageOf(error));
  }
}
