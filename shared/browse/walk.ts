import { errors } from '../errors.js';
import { childPath, displayPath, namesIn, ROOT, type BytePath } from '../filesystem/byte-path.js';
import { messageOf } from '../coded-error.js';
import { TREES_AHEAD, type BlobReader } from '../repository/blob-reader.js';
import { confirmDamage } from '../repository/damage.js';
import { MAX_DEPTH, type Id } from '../repository/layout.js';
import type { TreeNode } from '../repository/node.js';
import { nodesFrom } from '../repository/tree.js';

export interface WalkedEntry {
  path: BytePath;
  node: TreeNode;
  /** 0 for the entries of the tree where the walk began. */
  depth: number;
}

export interface WalkOptions {
  /** The path of the tree where the walk begins. */
  from?: BytePath;
  /** Goes on after this entry, given as the names that lead to it from where the walk begins. */
  resumeAfter?: BytePath[];
  /** Asked of each directory, after it has been yielded. */
  enter?: (entry: WalkedEntry) => boolean;
  /** Whether to fetch the next directories before they are reached: for a walk that enters most of them. */
  readAhead?: boolean;
  /** With this, a directory that cannot be read is reported and passed over instead of thrown. */
  onDamage?: (path: BytePath, error: unknown) => void;
}

const NODES_AHEAD = 256;

interface Level {
  path: BytePath;
  tree: Id;
  /** Whether it lies on the way to `resumeAfter`. */
  resuming: boolean;
  nodes?: Iterator<TreeNode, undefined>;
}

/** Every entry below a tree, each directory before its contents, in name order. */
export async function* walkTree(
  reader: BlobReader,
  tree: Id,
  options: WalkOptions = {},
): AsyncGenerator<WalkedEntry, void> {
  // A stack of our own: nested generators would cost each entry as many steps as it is deep.
  const levels: Level[] = [{ path: options.from ?? ROOT, tree, resuming: true }];
  for (let level = levels.at(-1); level; level = levels.at(-1)) {
    const passed: BytePath | undefined = level.resuming
      ? options.resumeAfter?.[levels.length - 1]
      : undefined;
    let node: TreeNode | undefined;
    try {
      if (levels.length > MAX_DEPTH + 1)
        throw errors.data_damaged('The snapshot', `it is over ${MAX_DEPTH} folders deep`);
      if (!level.nodes) {
        const nodes = nodesFrom(await reader.readTree(level.tree), passed);
        level.nodes = options.readAhead ? expectingSubtrees(reader, nodes) : nodes;
      }
      node = level.nodes.next().value;
    } catch (error) {
      await confirmDamage(reader.repository, error);
      if (!options.onDamage) throw errors.entry_unreadable(displayPath(level.path), messageOf(error));
      options.onDamage(level.path, error);
    }
    if (!node) {
      levels.pop();
      continue;
    }
    const entry = { path: childPath(level.path, node.name), node, depth: levels.length - 1 };
    const resuming: boolean = node.name === passed;
    if (!resuming) yield entry;
    if (node.subtree !== undefined && (options.enter?.(entry) ?? true))
      levels.push({ path: entry.path, tree: node.subtree, resuming });
  }
}

/** The same nodes, taken a little early so that their trees are on their way. Damage still comes in its turn. */
function* expectingSubtrees(reader: BlobReader, nodes: Iterable<TreeNode>): Generator<TreeNode, undefined> {
  const ahead: TreeNode[] = [];
  let trees = 0;
  try {
    for (const node of nodes) {
      ahead.push(node);
      if (node.subtree !== undefined) trees++;
      reader.expectTree(node.subtree);
      while (trees > TREES_AHEAD || ahead.length > NODES_AHEAD) {
        const next = ahead.shift()!;
        if (next.subtree !== undefined) trees--;
        yield next;
      }
    }
  } finally {
    yield* ahead;
  }
}

/** The node at `path`. The root has none, so it is given as its tree alone. */
export async function findEntry(
  reader: BlobReader,
  tree: Id,
  path: BytePath,
): Promise<{ node?: TreeNode; tree?: Id }> {
  let found: { node?: TreeNode; tree?: Id } = { tree };
  for (const name of namesIn(path)) {
    const node =
      found.tree === undefined ? undefined : nodesFrom(await reader.readTree(found.tree), name).next().value;
    if (node?.name !== name) throw errors.path_missing(displayPath(path));
    found = { node, tree: node.subtree };
  }
  return found;
}
