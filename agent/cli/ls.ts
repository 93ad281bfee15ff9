import { entryJson } from '../../shared/browse/json.js';
import { snapshotPath } from '../../shared/browse/snapshot-path.js';
import { findEntry, walkTree, type WalkedEntry } from '../../shared/browse/walk.js';
import { messageOf } from '../../shared/coded-error.js';
import { errors } from '../../shared/errors.js';
import { displayPath, type BytePath } from '../../shared/filesystem/byte-path.js';
import { BlobReader } from '../../shared/repository/blob-reader.js';
import { findSnapshot } from '../../shared/repository/snapshots.js';
import { entryLine } from './format.js';
import { readRepository, type CommonOptions } from './open.js';
import { printList } from './output.js';
import { reportDamage } from './snapshots.js';

export function run(
  reference: string,
  typedPath: string | undefined,
  options: CommonOptions & { recursive?: boolean },
): Promise<void> {
  return readRepository(options, async (repository) => {
    const snapshot = await findSnapshot(repository, reference);
    const reader = await BlobReader.open(repository);
    const from = snapshotPath(typedPath ?? '/');
    const { node, tree } = await findEntry(reader, snapshot.tree, from);
    const recursive = options.recursive ?? typedPath === undefined;
    const entries =
      tree === undefined
        ? [{ path: from, node: node!, depth: 0 }]
        : walkTree(reader, tree, { from, enter: () => recursive, readAhead: recursive, onDamage });
    await printList<WalkedEntry>(
      entries,
      {
        json: (entry) => entryJson(entry.path, entry.node),
        line: (entry) => entryLine(entry.path, entry.node),
      },
      options.json,
    );
  });
}

function onDamage(path: BytePath, error: unknown): void {
  reportDamage(errors.entry_unreadable(displayPath(path), messageOf(error)).message);
}
