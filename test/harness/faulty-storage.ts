import type { Repository } from '../../shared/repository/repository.js';
import type { ByteRange } from '../../shared/storage/storage.js';

export interface Hooks {
  /** Runs before the call. What it throws, the call throws. */
  create?: (key: string) => unknown;
  read?: (key: string, range?: ByteRange) => unknown;
}

/** The same repository, with a script of faults or observations in front of its storage. */
export function withHooks(repository: Repository, hooks: Hooks): Repository {
  const { storage } = repository;
  return {
    ...repository,
    storage: {
      location: storage.location,
      list: (folder) => storage.list(folder),
      remove: (key) => storage.remove(key),
      read: async (key, range) => (await hooks.read?.(key, range), storage.read(key, range)),
      create: async (key, data, lock) => (await hooks.create?.(key), storage.create(key, data, lock)),
      extendLock: (key, until) => storage.extendLock(key, until),
    },
  };
}
