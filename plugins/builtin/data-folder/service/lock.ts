import { closeSync, constants, fstatSync, lstatSync, openSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode, loadSystemCalls, messageOf, MINUTE } from '../../../sdk/index.js';
import { errors } from '../errors.js';
import { LOCK_FILE, STATE_FILE, STATE_LOCK_FILE } from '../names.js';

const { O_RDWR, O_RDONLY, O_CREAT, O_NOFOLLOW } = constants;
const STATE_PATIENCE = MINUTE;
const STATE_POLL_INTERVAL = 10;

type Release = () => void;

/** One run or restore for each data folder. */
export async function lockData(data: string): Promise<Release> {
  const release = await lockIfFree(data, LOCK_FILE);
  if (!release) throw errors.backup_running();
  return release;
}

/** One change of `backup.json` at a time. Each takes a moment, so this waits its turn. */
export async function lockState(data: string): Promise<Release> {
  const deadline = performance.now() + STATE_PATIENCE;
  do {
    const release = await lockIfFree(data, STATE_LOCK_FILE);
    if (release) return release;
    await sleep(STATE_POLL_INTERVAL);
  } while (performance.now() < deadline);
  throw errors.data_unusable(data, `another process is stuck while it writes ${STATE_FILE}`);
}

/** The lock is the kernel's, so it ends with its holder. */
async function lockIfFree(data: string, name: string): Promise<Release | undefined> {
  const { tryLock } = await loadSystemCalls();
  const path = join(data, name);
  for (;;) {
    const fd = openLock(data, path);
    if (!tryLock(fd)) {
      closeSync(fd);
      return undefined;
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
