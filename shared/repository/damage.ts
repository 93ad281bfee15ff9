import { hasCode } from '../coded-error.js';
import { readsWellNow } from '../storage/retrying.js';
import { CONFIG_KEY } from './layout.js';
import type { Repository } from './repository.js';

/**
 * Returns if `error` is the fault of one object, so that work on the others can go on.
 * Throws it if storage as a whole is out of reach.
 */
export async function confirmDamage(repository: Repository, error: unknown): Promise<void> {
  if (hasCode(error, 'data_damaged', 'blob_missing', 'object_missing', 'object_truncated')) return;
  // A bad sector and a lost link fail alike; only the rest of the storage can tell them apart.
  const reachable =
    hasCode(error, 'storage_unavailable', 'storage_denied') &&
    (await repository.storage.read(CONFIG_KEY).catch(() => undefined));
  // An outage may have ended while that read waited.
  if (!reachable || (await readsWellNow(error))) throw error;
}
