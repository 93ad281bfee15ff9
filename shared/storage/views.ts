import { LRUCache } from 'lru-cache';
import type { Storage } from './storage.js';

/** The same storage, with some of its calls replaced. */
export function altered(storage: Storage, changes: Partial<Storage>): Storage {
  return {
    location: storage.location,
    list: (folder) => storage.list(folder),
    read: (key, range) => storage.read(key, range),
    create: (key, data, options) => storage.create(key, data, options),
    extendLock: (key, until) => storage.extendLock(key, until),
    remove: (key) => storage.remove(key),
    flush: storage.flush?.bind(storage),
    ...changes,
  };
}

/** Leaves these keys out of every listing. */
export function hiding(storage: Storage, hidden: ReadonlySet<string>): Storage {
  return altered(storage, {
    uplink: storage.uplink,
    shunsSize: storage.shunsSize,
    async *list(folder) {
      for await (const object of storage.list(folder)) if (!hidden.has(object.key)) yield object;
    },
  });
}

/** Locks whatever is created through it. */
export function locking(storage: Storage, lockedUntil: Date | undefined): Storage {
  return altered(storage, { create: (key, data) => storage.create(key, data, { lockedUntil }) });
}

/** Keeps recently read objects in memory, which is safe since none ever changes. Listings still come from storage. */
export function remembering(
  storage: Storage,
  isWorthKeeping: (key: string) => boolean,
  maxSize: number,
): Storage {
  const kept = new LRUCache<string, Buffer>({
    maxSize,
    sizeCalculation: (bytes, key) => bytes.length + key.length,
  });
  return altered(storage, {
    async read(key, range) {
      if (range || !isWorthKeeping(key)) return storage.read(key, range);
      const bytes = kept.get(key) ?? (await storage.read(key));
      kept.set(key, bytes);
      return bytes;
    },
  });
}
