import { posix, resolve } from 'node:path';
import { findEntry, walkTree } from '../browse/walk.js';
import { hasCode } from '../coded-error.js';
import { errors } from '../errors.js';
import { displayPath, toText, type BytePath } from '../filesystem/byte-path.js';
import type { BlobReader } from '../repository/blob-reader.js';
import { confirmDamage } from '../repository/damage.js';
import type { Snapshot } from '../repository/snapshots.js';

/** The newest snapshot among those that cover the most of these paths. */
export function chooseParent(history: Snapshot[], paths: string[]): Snapshot | undefined {
  const absolute = paths.map((path) => resolve(path));
  let best: { snapshot: Snapshot; covered: number } | undefined;
  for (const snapshot of history) {
    const sources = new Set(snapshot.paths);
    const covered = absolute.filter((path) => isAtOrBelow(path, sources)).length;
    if (covered > 0 && covered >= (best?.covered ?? 0)) best = { snapshot, covered };
  }
  return best?.snapshot;
}

/** An empty folder where there were files is far more often a share that is not mounted than the truth. */
export async function refuseIfEmptied(
  reader: BlobReader,
  history: Snapshot[],
  path: BytePath,
): Promise<void> {
  const last = chooseParent(history, [toText(path)]);
  if (last && (await hadFiles(reader, last, path))) throw errors.source_empty(displayPath(path));
}

/** Where damage hides the answer, it is yes. */
async function hadFiles(reader: BlobReader, snapshot: Snapshot, path: BytePath): Promise<boolean> {
  try {
    const { tree } = await findEntry(reader, snapshot.tree, path);
    if (tree === undefined) return true;
    for await (const { node } of walkTree(reader, tree)) if (node.type !== 'dir') return true;
    return false;
  } catch (error) {
    if (hasCode(error, 'path_missing')) return false;
    if (!hasCode(error, 'entry_unreadable')) await confirmDamage(reader.repository, error);
    return true;
  }
}

function isAtOrBelow(path: string, folders: Set<string>): boolean {
  return folders.has(path) || (path !== '/' && isAtOrBelow(posix.dirname(path), folders));
}
