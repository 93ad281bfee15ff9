import type { Storage } from './storage.js';

/** The part of `storage` below `prefix`, which ends in a slash, as a storage of its own. */
export function withPrefix(storage: Storage, prefix: string): Storage {
  return {
    location: `${storage.location}/${prefix.slice(0, -1)}`,
    async *list(folder) {
      for await (const { key, size } of storage.list(prefix + folder)) {
        yield { key: key.slice(prefix.length), size };
      }
    },
    read: (key, range) => storage.read(prefix + key, range),
    create: (key, data, options) => storage.create(prefix + key, data, options),
    extendLock: (key, until) => storage.extendLock(prefix + key, until),
    remove: (key) => storage.remove(prefix + key),
  };
}
