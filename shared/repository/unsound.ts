import { hasCode } from '../coded-error.js';
import { hiding } from '../storage/views.js';
import { keyOf, listFiles, type Id } from './layout.js';
import type { Repository } from './repository.js';

// A pack that a check found damaged gets a marker of its name, so that backups stop building on it.

const MARKER = Buffer.from('{"version":1}\n');

export async function markUnsound({ storage }: Repository, packs: Id[]): Promise<void> {
  for (const id of packs) {
    await storage.create(keyOf('unsound', id), MARKER).catch((error: unknown) => {
      if (!hasCode(error, 'object_exists')) throw error;
    });
  }
}

/** The keys of the marked packs. */
export async function listUnsound({ storage }: Repository): Promise<Set<string>> {
  return new Set([...(await listFiles(storage, 'unsound')).keys()].map((id) => keyOf('data', id)));
}

/** The repository as if these objects were gone: what is not listed is not used. */
export function without(repository: Repository, hidden: ReadonlySet<string>): Repository {
  return hidden.size === 0 ? repository : { ...repository, storage: hiding(repository.storage, hidden) };
}
