import type { Verifiers } from '../check/verifiers.js';
import { messageOf } from '../coded-error.js';
import { errors } from '../errors.js';
import type { BlobType } from '../repository/blob.js';
import { BlobIndex, type BlobLocation } from '../repository/blob-index.js';
import { BlobReader } from '../repository/blob-reader.js';
import { confirmDamage } from '../repository/damage.js';
import { takeInventory, type Inventory } from '../repository/inventory.js';
import { keyOf, type Id } from '../repository/layout.js';
import { headerEntryBytes } from '../repository/pack.js';
import type { Repository } from '../repository/repository.js';
import { nodesIn } from '../repository/tree.js';
import { mapInGroup } from '../threads/task-group.js';
import { soundCopies } from './sound-copies.js';

export interface PackUse {
  id: Id;
  size: number;
  /** What the blobs that are kept in it take up. With none, the pack can go. */
  liveBytes: number;
  /** Undefined while it has no live blob. */
  type?: BlobType;
  /** Known to be damaged, so whatever still reads must be moved out. */
  unsound: boolean;
}

/** Which copy of each blob the snapshots are to rely on, and what that leaves of each pack. */
export interface Survey {
  reader: BlobReader;
  inventory: Inventory;
  keepers: BlobIndex;
  packs: Map<Id, PackUse>;
}

export interface SurveyOptions {
  /** The keys of damaged packs. */
  unsound?: ReadonlySet<string>;
  /** The keys of packs that are on their way out, and so are relied on only where nothing else has the blob. */
  leaving?: ReadonlySet<string>;
  /** An earlier survey of the same trees, which spares walking them again. */
  after?: Survey;
  signal?: AbortSignal;
  verifiers?: Verifiers;
}

const TREE_READS = 32;

/**
 * Finds everything that these trees need. It throws `prune_stopped` unless all of it is there.
 * Where a blob is stored twice, the copy that is kept has just been read and hashed.
 */
export async function surveyPacks(
  repository: Repository,
  roots: Id[],
  options: SurveyOptions = {},
): Promise<Survey> {
  const uncached = { ...repository, cache: undefined };
  const inventory = await takeInventory(uncached, { salvage: true, keepHeaders: true });
  const reader = new BlobReader(uncached, inventory);
  const packs = new Map<Id, PackUse>();
  for (const [id, size] of inventory.packSizes) {
    const unsound = inventory.lostPacks.has(id) || options.unsound?.has(keyOf('data', id)) === true;
    packs.set(id, { id, size, liveBytes: 0, unsound });
  }

  const keepers = new BlobIndex();
  const keep = (copy: BlobLocation): void => {
    keepers.add(copy.pack, copy);
    const pack = packs.get(copy.pack)!;
    pack.liveBytes += copy.length + headerEntryBytes(copy);
    pack.type = copy.type;
  };
  const doubtful: BlobLocation[][] = [];
  const doubtfulIds = new Set<string>();
  const visit = (type: BlobType, id: Id): boolean => {
    if (keepers.has(type, id) || doubtfulIds.has(type + id)) return false;
    const copies = inventory.index.locate(type, id);
    if (copies.length === 0)
      throw errors.prune_stopped(`A snapshot that stays is damaged. ${errors.blob_missing(id).message}`);
    if (copies.length === 1 && !packs.get(copies[0]!.pack)!.unsound) {
      keep(copies[0]!);
    } else {
      doubtful.push(copies);
      doubtfulIds.add(type + id);
    }
    return true;
  };
  if (options.after) for (const { type, id } of options.after.keepers) visit(type, id);
  else await mark(reader, roots, options.signal, visit);

  const bestFirst = preference(packs, doubtful, options.leaving);
  for (const copies of doubtful) copies.sort(bestFirst);
  for (const copy of await soundCopies(reader, doubtful, options)) keep(copy);
  return { reader, inventory, keepers, packs };
}

/** Calls `visit` for each blob that the trees reach. It answers whether the blob is new to it. */
async function mark(
  reader: BlobReader,
  roots: Id[],
  signal: AbortSignal | undefined,
  visit: (type: BlobType, id: Id) => boolean,
): Promise<void> {
  const waiting = roots.filter((id) => visit('tree', id));
  while (waiting.length > 0) {
    signal?.throwIfAborted();
    await mapInGroup(waiting.splice(-TREE_READS), TREE_READS, async (tree) => {
      try {
        for (const { content, subtree } of nodesIn(await reader.readTree(tree))) {
          for (const id of content) visit('data', id);
          if (subtree !== undefined && visit('tree', subtree)) waiting.push(subtree);
        }
      } catch (error) {
        await confirmDamage(reader.repository, error);
        throw errors.prune_stopped(`A snapshot that stays is damaged. ${messageOf(error)}`);
      }
    });
  }
}

/** Prefers the pack of which most is needed, so that a repack's output wins and its input is left empty. */
function preference(
  packs: Map<Id, PackUse>,
  doubtful: BlobLocation[][],
  leaving: ReadonlySet<string> | undefined,
): (a: BlobLocation, b: BlobLocation) => number {
  const needed = new Map<Id, number>();
  for (const copy of doubtful.flat()) {
    needed.set(
      copy.pack,
      (needed.get(copy.pack) ?? packs.get(copy.pack)!.liveBytes) + copy.length + headerEntryBytes(copy),
    );
  }
  const rank = new Map<Id, number>();
  for (const [id, bytes] of needed) {
    const { size, unsound } = packs.get(id)!;
    const penalty = (unsound ? 4 : 0) + (leaving?.has(keyOf('data', id)) ? 2 : 0);
    rank.set(id, penalty - bytes / size);
  }
  return (a, b) => rank.get(a.pack)! - rank.get(b.pack)! || a.pack.localeCompare(b.pack);
}
