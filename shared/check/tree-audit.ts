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
}

/** Finds out whether trees can be restored. Each distinct tree is read once, however often it occurs. */
export class TreeAudit {
  private readonly known = new Map<Id, TreeTotals>();

  constructor(
    private readonly reader: BlobReader,
    private readonly isSound: (copy: BlobLocation) => boolean = () => true,
    /** Told of each blob that the trees need, perhaps more than once. */
    private readonly onNeeded?: (type: BlobType, id: Id) => void,
  ) {}

  async totals(tree: Id, level = 0): Promise<TreeTotals> {
    let totals = this.known.get(tree);
    if (totals) return totals;
    totals = { entries: 0, files: 0, bytes: 0, depth: 0, damaged: 0 };
    if (level > MAX_DEPTH) return { ...totals, damaged: 1 };

    this.onNeeded?.('tree', tree);
    const subtrees: Id[] = [];
    try {
      for (const node of nodesIn(await this.reader.readTree(tree))) {
        totals.entries++;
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
    for (const subtree of this.reader.readingAhead(subtrees, (id) => (this.known.has(id) ? undefined : id))) {
      const below = await this.totals(subtree, level + 1);
      totals.entries += below.entries;
      totals.files += below.files;
      totals.bytes += below.bytes;
      totals.damaged += below.damaged;
      totals.depth = Math.max(totals.depth, below.depth + 1);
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
