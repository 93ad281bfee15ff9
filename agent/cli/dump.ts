import { readContent } from '../../shared/browse/content.js';
import { snapshotPath } from '../../shared/browse/snapshot-path.js';
import { findEntry } from '../../shared/browse/walk.js';
import { errors } from '../../shared/errors.js';
import { displayPath } from '../../shared/filesystem/byte-path.js';
import { BlobReader } from '../../shared/repository/blob-reader.js';
import { findSnapshot } from '../../shared/repository/snapshots.js';
import { usageErrors } from './errors.js';
import { readRepositoryLocked, type CommonOptions } from './open.js';
import { writeOut } from './output.js';

export function run(reference: string, typedPath: string, options: CommonOptions): Promise<void> {
  return readRepositoryLocked(options, async (repository, signal) => {
    const snapshot = await findSnapshot(repository, reference);
    const reader = await BlobReader.open(repository);
    const path = snapshotPath(typedPath);
    const { node, tree } = await findEntry(reader, snapshot.tree, path);

    let pieces: AsyncIterable<Buffer>;
    if (tree !== undefined) {
      if (process.stdout.isTTY) throw usageErrors.dump_to_terminal();
      pieces = (await import('../../shared/browse/tarball.js')).tarballOf(reader, path, tree, node);
    } else if (node?.type === 'file') {
      pieces = readContent(reader, node.content);
    } else {
      throw errors.path_not_dumpable(displayPath(path), node!.type);
    }
    for await (const piece of pieces) {
      signal.throwIfAborted();
      if (!(await writeOut(piece))) break;
    }
  });
}
