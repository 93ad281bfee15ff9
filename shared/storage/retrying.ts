import { MINUTE } from '../clock.js';
import { hasCode } from '../coded-error.js';
import { retry, type RetryOptions } from '../retry.js';
import type { CreateOptions, Storage, StoredObject } from './storage.js';

export const PATIENCE: RetryOptions = { patience: MINUTE };

/** `storage`, with each call repeated while it fails for a reason that can pass. */
export function withRetries(storage: Storage, options = PATIENCE): Storage {
  async function listWhole(folder: string): Promise<StoredObject[]> {
    const objects: StoredObject[] = [];
    for await (const object of storage.list(folder)) objects.push(object);
    return objects;
  }

  async function create(key: string, data: Uint8Array, attempt: number, lock?: CreateOptions): Promise<void> {
    try {
      await storage.create(key, data, lock);
    } catch (error) {
      // An earlier attempt may have stored the object and lost only the answer.
      const mayBeOurs = attempt > 1 && hasCode(error, 'object_exists');
      if (!mayBeOurs || !(await storage.read(key)).equals(data)) throw error;
    }
  }

  return {
    location: storage.location,
    async *list(folder) {
      yield* await retry(() => listWhole(folder), options);
    },
    read: (key, range) => retry(() => storage.read(key, range), options),
    create: (key, data, lock) => retry((attempt) => create(key, data, attempt, lock), options),
    extendLock: (key, until) => retry(() => storage.extendLock(key, until), options),
    remove: (key) => retry(() => storage.remove(key), options),
  };
}
