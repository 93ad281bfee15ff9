import { MINUTE } from '../clock.js';
import { hasCode } from '../coded-error.js';
import { retry, type RetryOptions } from '../retry.js';
import type { ByteRange, CreateOptions, Storage, StoredObject } from './storage.js';

export const PATIENCE: RetryOptions = { patience: MINUTE };

/** For each read that was given up, by its error: one more attempt. */
const failedReads = new WeakMap<Error, () => Promise<Buffer>>();

/** Whether the read that failed with `error` succeeds by now, which shows that storage was only out of reach. */
export async function readsWellNow(error: unknown): Promise<boolean> {
  const again = error instanceof Error ? failedReads.get(error) : undefined;
  return (await again?.().catch(() => undefined)) !== undefined;
}

/** `storage`, with each call repeated while it fails for a reason that can pass. */
export function withRetries(storage: Storage, options = PATIENCE): Storage {
  async function listWhole(folder: string): Promise<StoredObject[]> {
    const objects: StoredObject[] = [];
    for await (const object of storage.list(folder)) objects.push(object);
    return objects;
  }

  function read(key: string, range?: ByteRange): Promise<Buffer> {
    const attempt = (): Promise<Buffer> => storage.read(key, range);
    return retry(attempt, options).catch((error: unknown) => {
      if (error instanceof Error) failedReads.set(error, attempt);
      throw error;
    });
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
    read,
    create: (key, data, lock) => retry((attempt) => create(key, data, attempt, lock), options),
    extendLock: (key, until) => retry(() => storage.extendLock(key, until), options),
    remove: (key) => retry(() => storage.remove(key), options),
  };
}
