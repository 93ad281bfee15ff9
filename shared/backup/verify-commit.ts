import { diffTrees } from '../browse/diff.js';
import { TreeAudit } from '../check/tree-audit.js';
import { errors } from '../errors.js';
import { displayPath } from '../filesystem/byte-path.js';
import { BlobReader } from '../repository/blob-reader.js';
import { takeInventory } from '../repository/inventory.js';
import { isId, MAX_DEPTH, type Id } from '../repository/layout.js';
import { haveSameContent, isUntouched } from '../repository/node.js';
import type { Pack } from '../repository/pack.js';
import type { Repository } from '../repository/repository.js';
import type { Figures } from '../repository/snapshots.js';
import { BlobScale, growingFolders, type Growth } from './growth.js';

/** Trees that repeat one another can describe more entries than any disk holds, in a few bytes. */
const MAX_ENTRIES = 200_000_000;
const DAMAGED_PATHS_NAMED = 5;

export interface VerifiedCommit {
  figures: Figures;
  growth: Growth;
  /** The packs to index before the snapshot is stored. */
  packs: Pack[];
  /** For a further look at the snapshot, with no second inventory. */
  reader: BlobReader;
  /** The blobs that the snapshot needs. */
  needed: Pick<BlobScale, 'has'>;
}

/**
 * Proves that storage holds everything that an agent's tree needs, taking nothing on trust, and works
 * out the run's figures on the way. It writes nothing.
 */
export async function verifyCommit(
  repository: Repository,
  { tree, previousTree }: { tree: Id; previousTree?: Id },
): Promise<VerifiedCommit> {
  if (!isId(tree)) throw errors.snapshot_data_missing(['/']);
  const reader = new BlobReader(repository, await takeInventory(repository));

  const version = new BlobScale(reader.inventory.index);
  const audit = new TreeAudit(reader, undefined, (type, id) => version.add(type, id));
  const totals = await audit.totals(tree);
  if (totals.entries > MAX_ENTRIES) throw errors.snapshot_too_large(`it may hold ${MAX_ENTRIES} entries`);
  if (totals.depth > MAX_DEPTH) throw errors.snapshot_too_large(`it may be ${MAX_DEPTH} folders deep`);
  if (totals.damaged > 0) {
    const damaged = await audit.damagedPaths(tree, DAMAGED_PATHS_NAMED);
    throw errors.snapshot_data_missing(damaged.map(displayPath));
  }

  const packs = reader.inventory.unindexed;
  const packBytes = packs.reduce((sum, pack) => sum + pack.size, 0);
  return {
    packs,
    reader,
    needed: version,
    growth: {
      versionBytes: version.bytes,
      packBytes,
      // A first snapshot is not growth, and explaining it would read every tree a second time.
      folders: previousTree === undefined ? [] : await growingFolders(reader, tree),
    },
    figures: {
      files: totals.files,
      bytesTotal: totals.bytes,
      bytesTransferred:
        previousTree === undefined ? totals.bytes : await changedBytes(reader, audit, previousTree, tree),
      bytesStored: packBytes,
    },
  };
}

async function changedBytes(
  reader: BlobReader,
  audit: TreeAudit,
  previousTree: Id,
  tree: Id,
): Promise<number> {
  let bytes = 0;
  const changes = diffTrees(reader, previousTree, tree, {
    enter: ({ before, after }) => before?.type === 'dir' && after?.type === 'dir',
    // The new tree has just been audited, so this is the old one. What it held counts as changed.
    unreadableIsEmpty: true,
  });
  for await (const { before, after } of changes) {
    if (after?.subtree !== undefined && before?.type !== 'dir')
      bytes += (await audit.totals(after.subtree)).bytes;
    if (after?.type !== 'file' || (before && isUntouched(before, after) && haveSameContent(before, after)))
      continue;
    for (const id of after.content) bytes += reader.dataLength(id);
  }
  return bytes;
}
