import { messageOf } from '../coded-error.js';
import { errors } from '../errors.js';
import { childPath, displayPath, ROOT, type BytePath } from '../filesystem/byte-path.js';
import type { BlobReader } from '../repository/blob-reader.js';
import { confirmDamage } from '../repository/damage.js';
import type { Id } from '../repository/layout.js';
import { haveSameContent, haveSameMetadata, type TreeNode } from '../repository/node.js';
import { nodesFrom, nodesIn } from '../repository/tree.js';
import type { WalkOptions } from './walk.js';

/** One path in two snapshots. At least one side is there. */
export interface NodePair {
  path: BytePath;
  before?: TreeNode;
  after?: TreeNode;
}

export type Change = 'added' | 'removed' | 'type' | 'modified' | 'metadata';

export type Difference = NodePair & { change: Change };

export interface DiffOptions extends Pick<WalkOptions, 'from' | 'resumeAfter'> {
  /** Asked of each pair whose subtrees differ, after it has been yielded. */
  enter?: (pair: NodePair) => boolean;
  unreadableIsEmpty?: boolean;
}

interface Level {
  pairs: Generator<NodePair, undefined>;
  /** The name here on the way to `resumeAfter`, which was yielded before. */
  passed: BytePath | undefined;
}

/** Pairs up two trees by path. Subtrees that are the same in both are not read. */
export async function* diffTrees(
  reader: BlobReader,
  before: Id | undefined,
  after: Id | undefined,
  options: DiffOptions = {},
): AsyncGenerator<NodePair> {
  async function nodesOf(
    path: BytePath,
    tree?: Id,
    passed?: BytePath,
  ): Promise<Iterator<TreeNode, undefined>> {
    try {
      return nodesFrom(tree === undefined ? [] : await reader.readTree(tree), passed);
    } catch (error) {
      await confirmDamage(reader.repository, error);
      if (!options.unreadableIsEmpty) throw errors.entry_unreadable(displayPath(path), messageOf(error));
      return nodesIn([]);
    }
  }

  async function levelAt(path: BytePath, from?: Id, to?: Id, passed?: BytePath): Promise<Level> {
    return {
      pairs: pairByName(path, await nodesOf(path, from, passed), await nodesOf(path, to, passed)),
      passed,
    };
  }

  const levels = [await levelAt(options.from ?? ROOT, before, after, options.resumeAfter?.[0])];
  for (let level = levels.at(-1); level; level = levels.at(-1)) {
    const pair = level.pairs.next().value;
    if (!pair) {
      levels.pop();
      continue;
    }
    const resuming = (pair.before ?? pair.after)!.name === level.passed;
    if (!resuming) yield pair;
    const [from, to] = [pair.before?.subtree, pair.after?.subtree];
    if (from !== to && (options.enter?.(pair) ?? true)) {
      const passed = resuming ? options.resumeAfter?.[levels.length] : undefined;
      levels.push(await levelAt(pair.path, from, to, passed));
    }
  }
}

export function changeOf({ before, after }: NodePair): Change | undefined {
  if (!before) return 'added';
  if (!after) return 'removed';
  if (before.type !== after.type) return 'type';
  if (!haveSameContent(before, after)) return 'modified';
  return haveSameMetadata(before, after) ? undefined : 'metadata';
}

function* pairByName(
  directory: BytePath,
  olds: Iterator<TreeNode, undefined>,
  news: Iterator<TreeNode, undefined>,
): Generator<NodePair, undefined> {
  let old = olds.next().value;
  let current = news.next().value;
  while (old ?? current) {
    const before = old && (!current || old.name <= current.name) ? old : undefined;
    const after = current && (!old || current.name <= old.name) ? current : undefined;
    yield { path: childPath(directory, (before ?? after)!.name), before, after };
    if (before) old = olds.next().value;
    if (after) current = news.next().value;
  }
}
