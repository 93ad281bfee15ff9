import { walkTree } from '../browse/walk.js';
import type { BytePath } from '../filesystem/byte-path.js';
import { plainLength, type BlobType } from '../repository/blob.js';
import type { BlobLocation } from '../repository/blob-index.js';
import type { BlobReader } from '../repository/blob-reader.js';
import { confirmDamage } from '../repository/damage.js';
import { MAX_DEPTH, type Id } from '../repository/layout.js';
import type { TreeNode } from '../repository/node.js';
import { nodesIn } from '../repository/tree.js';

/** Of everything below a tree. */
export interface TreeTotals {
  entries: number;
  files: number;
  /** From the blobs, not from the sizes that the nodes claim. */
  bytes: number;
  depth: number;
  /** Files whose data is missing, and directories that cannot be read. */
  damaged: number;
  longestName: number;
  /** At most: it takes each folder's longest name for the one that leads on. */
  longestPath: number;
  /** The most that the listings on the way down to any one folder take together. */
  nestedListings: number;
}

/** Each throws to stop an audit. */
export interface TreeLimits {
  beforeReading(tree: Id): void;
  /** Given totals as they grow. */
  check(totals: TreeTotals): void;
}

/** Finds out whether trees can be restored. Each distinct tree is read once, however often it occurs. */
export class TreeAudit {
  private readonly known = new Map<Id, TreeTotals>();

  constructor(
    private readonly reader: BlobReader,
    private readonly isSound: (copy: BlobLocation) => boolean = () => true,
    /** Told of each blob that the trees need, perhaps more than once. */
    private readonly onNeeded?: (type: BlobType, id: Id) => void,
    private readonly limits?: TreeLimits,
  ) {}

  async totals(tree: Id, level = 0, listingsAbove = 0): Promise<TreeTotals> {
    let totals = this.known.get(tree);
    if (totals) return totals;
    totals = {
      entries: 0,
      files: 0,
      bytes: 0,
      depth: 0,
      damaged: 0,
      longestName: 0,
      longestPath: 0,
      nestedListings: 0,
    };
    if (level > MAX_DEPTH) return { ...totals, damaged: 1 };

    this.onNeeded?.('tree', tree);
    this.limits?.beforeReading(tree);
    const subtrees = await this.readFolder(tree, totals);
    const { longestPath: ownPath, nestedListings: ownListing } = totals;
    this.limits?.check({ ...totals, nestedListings: listingsAbove + ownListing });
    for (const subtree of this.reader.readingAhead(subtrees, (id) => (this.known.has(id) ? undefined : id))) {
      const below = await this.totals(subtree, level + 1, listingsAbove + ownListing);
      totals.entries += below.entries;
      totals.files += below.files;
      totals.bytes += below.bytes;
      totals.damaged += below.damaged;
      totals.depth = Math.max(totals.depth, below.depth + 1);
      totals.longestName = Math.max(totals.longestName, below.longestName);
      totals.longestPath = Math.max(totals.longestPath, ownPath + below.longestPath);
      totals.nestedListings = Math.max(totals.nestedListings, ownListing + below.nestedListings);
      this.limits?.check(totals);
    }
    this.known.set(tree, totals);
    return totals;
  }

  /** The first `limit` paths behind the `damaged` count of a tree whose totals are known. */
  async damagedPaths(tree: Id, limit: number): Promise<BytePath[]> {
    const paths: BytePath[] = [];
    const entries = walkTree(this.reader, tree, {
      enter: ({ node }) => this.known.get(node.subtree!)?.damaged !== 0,
      onDamage: (path) => paths.push(path),
    });
    for await (const { path, node } of entries) {
      if (this.sizeOf(node) === undefined) paths.push(path);
      if (paths.length >= limit) break;
    }
    return paths.slice(0, limit);
  }

  /** Adds the folder's own entries to `totals`, and gives its subtrees. */
  private async readFolder(tree: Id, totals: TreeTotals): Promise<Id[]> {
    const subtrees: Id[] = [];
    try {
      const slices = await this.reader.readTree(tree);
      for (const { bytes } of slices) totals.nestedListings += bytes.length;
      for (const node of nodesIn(slices)) {
        totals.entries++;
        totals.longestName = Math.max(totals.longestName, node.name.length);
        if (node.subtree !== undefined) subtrees.push(node.subtree);
        if (node.type !== 'file') continue;
        const size = this.sizeOf(node);
        totals.files++;
        totals.bytes += size ?? 0;
        if (size === undefined) totals.damaged++;
      }
    } catch (error) {
      await confirmDamage(this.reader.repository, error);
      totals.damaged++;
    }
    totals.longestPath = totals.longestName + 1;
    return subtrees;
  }

  /** Undefined if some blob has no sound copy. */
  private sizeOf(node: TreeNode): number | undefined {
    let size = 0;
    for (const id of node.content) {
      const copy = this.reader.inventory.index.locate('data', id).find(this.isSound);
      if (!copy) return undefined;
      this.onNeeded?.('data', id);
      size += plainLength(copy);
    }
    return size;
  }
}
