import { changeOf, diffTrees, type Change, type Difference } from '../../shared/browse/diff.js';
import { differenceJson } from '../../shared/browse/json.js';
import { displayPath } from '../../shared/filesystem/byte-path.js';
import { BlobReader } from '../../shared/repository/blob-reader.js';
import { findSnapshot } from '../../shared/repository/snapshots.js';
import { readRepository, type CommonOptions } from './open.js';
import { printList, printProblems } from './output.js';

const MARKS: Record<Change, string> = { added: '+', removed: '-', modified: 'M', type: 'T', metadata: 'U' };

export function run(
  first: string,
  second: string,
  options: CommonOptions & { metadata?: boolean },
): Promise<void> {
  return readRepository(options, async (repository) => {
    const from = await findSnapshot(repository, first);
    const to = await findSnapshot(repository, second);
    const reader = await BlobReader.open(repository);

    async function* differences(): AsyncGenerator<Difference> {
      for await (const pair of diffTrees(reader, from.tree, to.tree)) {
        const change = changeOf(pair);
        if (change && (change !== 'metadata' || options.metadata)) yield { ...pair, change };
      }
    }

    const count = await printList<Difference>(
      differences(),
      {
        json: differenceJson,
        line: ({ path, change, before, after }) =>
          `${MARKS[change]} ${displayPath(path)}${(after ?? before)?.type === 'dir' ? '/' : ''}`,
      },
      options.json,
    );
    if (count === 0 && !options.json) printProblems('note', ['The snapshots hold the same files.']);
  });
}
