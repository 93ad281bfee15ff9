import { findInSnapshots, type Match } from '../../shared/browse/find.js';
import { entryJson } from '../../shared/browse/json.js';
import { messageOf } from '../../shared/coded-error.js';
import { displayPath } from '../../shared/filesystem/byte-path.js';
import { BlobReader } from '../../shared/repository/blob-reader.js';
import { shortId } from '../../shared/repository/layout.js';
import { findSnapshot, listSnapshots } from '../../shared/repository/snapshots.js';
import { entryLine } from './format.js';
import { readRepository, type CommonOptions } from './open.js';
import { printList, printProblems } from './output.js';
import { reportDamage } from './snapshots.js';

export function run(pattern: string, options: CommonOptions & { snapshot?: string }): Promise<void> {
  return readRepository(options, async (repository) => {
    const snapshots =
      options.snapshot === undefined
        ? await listSnapshots(repository, reportDamage)
        : [await findSnapshot(repository, options.snapshot)];
    const matches = findInSnapshots(
      await BlobReader.open(repository),
      snapshots,
      pattern,
      (snapshot, path, error) =>
        reportDamage(
          `${displayPath(path)} in snapshot ${shortId(snapshot.id)} was not searched. ${messageOf(error)}`,
        ),
    );
    const count = await printList<Match>(
      matches,
      {
        json: ({ snapshot, path, node }) => ({
          snapshot: snapshot.id,
          snapshot_time: snapshot.time,
          ...entryJson(path, node),
        }),
        line: ({ snapshot, path, node }) => `${shortId(snapshot.id)} ${entryLine(path, node)}`,
      },
      options.json,
    );
    if (count === 0 && !options.json) printProblems('note', [`Nothing matches ${pattern}.`]);
  });
}
