import { hasCode } from '../coded-error.js';
import type { Inventory } from '../repository/inventory.js';
import { keyOf } from '../repository/layout.js';
import type { Storage } from '../storage/storage.js';
import { mapInGroup } from '../threads/task-group.js';

const REMOVALS = 48;

/** Removes what it can, and gives the keys that are still locked: one of those must not stop the rest. */
export async function removeAll(storage: Storage, keys: string[]): Promise<string[]> {
  const locked: string[] = [];
  await mapInGroup(keys, REMOVALS, (key) =>
    storage.remove(key).catch((error: unknown) => {
      if (!hasCode(error, 'object_locked')) throw error;
      locked.push(key);
    }),
  );
  return locked;
}

/** Indexes go first, and a pack only once no index lists it. Gives the keys that had to stay. */
export async function removeIndexesAndPacks(
  storage: Storage,
  { indexFiles }: Inventory,
  keys: string[],
): Promise<string[]> {
  const indexes = new Set(keys.filter((key) => key.startsWith('index/')));
  const lockedIndexes = await removeAll(storage, [...indexes]);
  for (const key of lockedIndexes) indexes.delete(key);

  const stillListed = new Set<string>();
  for (const [id, packs] of indexFiles) {
    if (indexes.has(keyOf('index', id)) || typeof packs === 'string') continue;
    for (const pack of packs) stillListed.add(keyOf('data', pack));
  }
  const packs = keys.filter((key) => key.startsWith('data/'));
  const lockedPacks = await removeAll(
    storage,
    packs.filter((key) => !stillListed.has(key)),
  );
  return [...lockedIndexes, ...packs.filter((key) => stillListed.has(key)), ...lockedPacks];
}
