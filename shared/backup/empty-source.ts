import { walkTree } from '../browse/walk.js';
import { hasCode } from '../coded-error.js';
import { errors } from '../errors.js';
import { displayPath, namesIn, toText, type BytePath } from '../filesystem/byte-path.js';
import type { Problems } from '../problems.js';
import type { BlobReader } from '../repository/blob-reader.js';
import { confirmDamage } from '../repository/damage.js';
import type { Id } from '../repository/layout.js';
import type { Snapshot } from '../repository/snapshots.js';
import { nodesIn } from '../repository/tree.js';
import { lineageOf } from './history.js';

/** Each name in a folder, with its tree if it is a folder too. */
type Listing = Map<BytePath, Id | undefined>;

/** An empty folder where there were files is far more often a share that is not mounted than the truth. */
export class EmptySourceGuard {
  /** For each path, the position of the last snapshot that names it. */
  private readonly lastSaved = new Map<string, number>();
  /** Kept, since a shell's `*` can name thousands of empty folders side by side. */
  private readonly listings = new Map<Id, Promise<Listing>>();

  constructor(
    private readonly reader: BlobReader,
    private readonly history: Snapshot[],
    private readonly unreadable: Problems,
  ) {
    for (const [position, { paths }] of history.entries()) {
      for (const path of paths) this.lastSaved.set(path, position);
    }
  }

  /** Takes a source of which no file was saved. */
  async refuseIfEmptied(path: BytePath): Promise<void> {
    const positions = lineageOf(toText(path)).map((folder) => this.lastSaved.get(folder) ?? -1);
    const last = this.history[Math.max(...positions)];
    if (!last || !(await this.hadFiles(last, path))) return;
    const source = displayPath(path);
    const cause = this.unreadable.lines().find((line) => line.startsWith(`${source}/`));
    throw cause === undefined ? errors.source_empty(source) : errors.source_unreadable(source, cause);
  }

  /** Where damage hides the answer, it is yes. */
  private async hadFiles(snapshot: Snapshot, path: BytePath): Promise<boolean> {
    try {
      let tree: Id | undefined = snapshot.tree;
      for (const name of namesIn(path)) {
        const listing: Listing | undefined = tree === undefined ? undefined : await this.listingOf(tree);
        if (!listing?.has(name)) return false;
        tree = listing.get(name);
      }
      if (tree === undefined) return true;
      for await (const { node } of walkTree(this.reader, tree)) if (node.type !== 'dir') return true;
      return false;
    } catch (error) {
      if (!hasCode(error, 'entry_unreadable')) await confirmDamage(this.reader.repository, error);
      return true;
    }
  }

  private listingOf(tree: Id): Promise<Listing> {
    const listing =
      this.listings.get(tree) ??
      this.reader
        .readTree(tree)
        .then((slices) => new Map(Array.from(nodesIn(slices), (node) => [node.name, node.subtree])));
    this.listings.set(tree, listing);
    return listing;
  }
}
