import type { BytePath } from '../filesystem/byte-path.js';
import { Patterns } from '../filesystem/patterns.js';
import type { BlobReader } from '../repository/blob-reader.js';
import type { Snapshot } from '../repository/snapshots.js';
import { walkTree, type WalkedEntry } from './walk.js';

export interface Match extends WalkedEntry {
  snapshot: Snapshot;
}

/** Every entry that matches, snapshot by snapshot. A folder that had no match is not searched again while it stays the same. */
export async function* findInSnapshots(
  reader: BlobReader,
  snapshots: Snapshot[],
  pattern: string,
  onDamage: (snapshot: Snapshot, path: BytePath, error: unknown) => void,
): AsyncGenerator<Match> {
  const wanted = new Patterns([pattern], { exact: true, literalToo: true });
  const barren = new Set<string>();
  for (const snapshot of reader.readingAhead(snapshots, ({ tree }) => tree)) {
    const entered: string[] = [];
    const entries = walkTree(reader, snapshot.tree, {
      enter: ({ path, node, depth }) => {
        const key = `${node.subtree}${path}`;
        if (barren.has(key) || !wanted.mayMatchBelow(path)) return false;
        barren.add((entered[depth] = key));
        return true;
      },
      onDamage: (path, error) => onDamage(snapshot, path, error),
    });
    for await (const entry of entries) {
      if (!wanted.matches(entry.path)) continue;
      for (const key of entered.slice(0, entry.depth)) barren.delete(key);
      yield { ...entry, snapshot };
    }
  }
}
