import { describeLoss } from '../../shared/check/check.js';
import { hasCode, messageOf } from '../../shared/coded-error.js';
import { confirmDamage } from '../../shared/repository/damage.js';
import { DOCUMENT_READS } from '../../shared/repository/documents.js';
import { CONFIG_KEY, idOf, keyOf, listFiles, shortId, type Id } from '../../shared/repository/layout.js';
import { openRepository, type Repository } from '../../shared/repository/repository.js';
import { readSnapshot } from '../../shared/repository/snapshots.js';
import type { Storage } from '../../shared/storage/storage.js';
import { mapInGroup } from '../../shared/threads/task-group.js';
import type { Soundness } from './soundness.js';
import type { Fault } from './state.js';

/** The repository, unless its key or config is lost. */
export async function openOrFault(
  storage: Storage,
  password: string,
): Promise<{ repository?: Repository; faults: Fault[] }> {
  try {
    const repository = await openRepository(storage, password);
    const faults: Fault[] = [];
    for (const id of (await listFiles(storage, 'keys')).keys()) {
      const key = keyOf('keys', id);
      if (idOf(await storage.read(key)) === id) continue;
      faults.push({ key, message: `Key file ${shortId(id)} is damaged, but another opens.`, harmless: true });
    }
    return { repository, faults };
  } catch (error) {
    if (hasCode(error, 'repository_missing')) {
      const message = 'The repository’s config is missing from storage.';
      return { faults: [{ key: CONFIG_KEY, message, harmless: false }] };
    }
    if (!hasCode(error, 'data_damaged', 'password_wrong')) throw error;
    return { faults: [{ key: '', message: messageOf(error), harmless: false }] };
  }
}

/** Why each of these snapshots' own files cannot be read, for those that cannot. */
export async function unreadableSnapshots(repository: Repository, ids: Id[]): Promise<Map<Id, string>> {
  const unreadable = new Map<Id, string>();
  await mapInGroup(ids, DOCUMENT_READS, (id) =>
    readSnapshot(repository, id).catch(async (error: unknown) => {
      await confirmDamage(repository, error);
      unreadable.set(id, messageOf(error));
    }),
  );
  return unreadable;
}

export interface Reliance {
  /** Some snapshot has lost files. */
  filesLost: boolean;
  /** The damaged or unindexed packs that hold something needed which no good pack has. */
  packs: ReadonlySet<Id>;
}

/** The faults of packs and indexes. What is `condemned` may go at any time, and so is not missed. */
export function storageFaults(
  { inventory, verdicts }: Soundness,
  condemned: ReadonlySet<string>,
  { filesLost, packs: relied }: Reliance,
): Fault[] {
  const faults: Fault[] = [];
  const packFault = (id: Id, message: string): number =>
    faults.push({ key: keyOf('data', id), message, harmless: !filesLost && !relied.has(id) });
  for (const [id, message] of verdicts) if (message !== null) packFault(id, message);

  const current = [...inventory.indexFiles].filter(([id]) => !condemned.has(keyOf('index', id)));
  const expected = new Set(current.flatMap(([, listed]) => listed));
  for (const [id, how] of inventory.lostPacks) {
    if (expected.has(id) || how === 'resized') packFault(id, describeLoss(id, how));
  }

  const unlisted = inventory.unindexed.filter(
    ({ id }) => relied.has(id) && !condemned.has(keyOf('data', id)),
  );
  for (const [id, message] of inventory.indexFiles) {
    if (typeof message === 'string')
      faults.push({ key: keyOf('index', id), message, harmless: unlisted.length === 0 });
  }
  if (unlisted.length > 0) {
    const message = `No index lists ${unlisted.length} of the packs that snapshots need.`;
    faults.push({ key: 'index/', message, harmless: false });
  }
  return faults;
}
