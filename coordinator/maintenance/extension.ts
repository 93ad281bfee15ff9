import { hasCode } from '../../shared/coded-error.js';
import type { Storage } from '../../shared/storage/storage.js';
import { mapInGroup } from '../../shared/threads/task-group.js';

const EXTENSIONS = 16;

/** An object that has gone is for verification to report, and must not leave the others unlocked. */
export async function extendLocks(storage: Storage, keys: string[], until: Date): Promise<void> {
  await mapInGroup(keys, EXTENSIONS, (key) =>
    storage.extendLock(key, until).catch((error: unknown) => {
      if (!hasCode(error, 'object_missing')) throw error;
    }),
  );
}
