import { claimedContentLength } from '../browse/content.js';
import { diffTrees } from '../browse/diff.js';
import { TreeAudit } from '../check/tree-audit.js';
import { errors } from '../errors.js';
import { displayPath } from '../filesystem/byte-path.js';
import { BlobReader } from '../repository/blob-reader.js';
import { takeInventory } from '../repository/inventory.js';
import { isId, type Id } from '../repository/layout.js';
import { haveSameContent, isUntouched } from '../repository/node.js';
import { blobsIn, type Pack } from '../repository/pack.js';
import type { Repository } from '../repository/repository.js';
import type { Figures } from '../repository/snapshots.js';
import { commitLimits } from './commit-limits.js';
import { BlobScale, growingFolders, type Growth } from './growth.js';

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
  { tree, previousTree, moreToCome }: { tree: Id; previousTree?: Id; moreToCome?: boolean },
): Promise<VerifiedCommit> {
  if (!isId(tree)) throw errors.snapshot_data_missing(['/']);
  const reader = new BlobReader(repository, await takeInventory(repository));

  const version = new BlobScale(reader.inventory.index);
  const audit = new TreeAudit(
    reader,
    undefined,
    (type, id) => version.add(type, id),
    commitLimits(reader.inventory.index),
  );
  const totals = await audit.totals(tree);
  if (totals.damaged > 0) {
    const damaged = await audit.damagedPaths(tree, DAMAGED_PATHS_NAMED);
    throw errors.snapshot_data_missing(damaged.map(displayPath));
  }

  // The rest may be another source's unfinished upload, which maintenance spares only while no index lists it.
  const packs = reader.inventory.unindexed.filter(
    (pack) => !moreToCome || blobsIn(pack).some(({ type, id }) => version.has(type, id)),
  );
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

/** Compares each pair of trees once, since trees that repeat one another can describe millions of folders. */
function changedBytes(reader: BlobReader, audit: TreeAudit, previousTree: Id, tree: Id): Promise<number> {
  const compared = new Map<string, number>();

  async function between(from: Id, to: Id): Promise<number> {
    let bytes = from === to ? 0 : compared.get(from + to);
    if (bytes !== undefined) return bytes;
    bytes = 0;
    // The new tree has just been audited, so an unreadable one is the old. What it held counts as changed.
    for await (const { before, after } of diffTrees(reader, from, to, {
      enter: () => false,
      unreadableIsEmpty: true,
    })) {
      if (after?.subtree !== undefined) {
        bytes += before?.subtree
          ? await between(before.subtree, after.subtree)
          : (await audit.totals(after.subtree)).bytes;
      } else if (
        after?.type === 'file' &&
        !(before && isUntouched(before, after) && haveSameContent(before, after))
      ) {
        bytes += claimedContentLength(reader, after.content);
      }
    }
    compared.set(from + to, bytes);
    return bytes;
  }

  return between(previousTree, tree);
}
