import { hasCode, isPermanent } from '../../shared/coded-error.js';
import type { Storage } from '../../shared/storage/storage.js';
import { mapInGroup } from '../../shared/threads/task-group.js';

const EXTENSIONS = 16;

/** An object that has gone is for verification to report. Neither it nor one that is refused leaves the others unlocked. */
export async function extendLocks(storage: Storage, keys: string[], until: Date): Promise<void> {
  const refusals: unknown[] = [];
  await mapInGroup(keys, EXTENSIONS, (key) =>
    storage.extendLock(key, until).catch((error: unknown) => {
      if (!isPermanent(error)) throw error;
      if (!hasCode(error, 'object_missing')) refusals[0] ??= error;
    }),
  );
  if (refusals.length > 0) throw refusals[0];
}
