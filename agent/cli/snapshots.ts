import { shortId } from '../../shared/repository/layout.js';
import { listSnapshots, RESERVED_TAG_PREFIX, type Snapshot } from '../../shared/repository/snapshots.js';
import { formatBytes, formatTime } from './format.js';
import { readRepository, type CommonOptions } from './open.js';
import { EXIT_FAILURE, printJson, printLines, printProblems } from './output.js';

export function run(options: CommonOptions): Promise<void> {
  return readRepository(options, async (repository) => {
    const snapshots = await listSnapshots(repository, reportDamage);
    if (options.json) return printJson(snapshots.map(toJson));
    if (snapshots.length === 0) return printLines('There are no snapshots yet.');
    const rows = [['ID', 'TIME', 'HOST', 'SIZE', 'TAGS', 'PATHS'], ...snapshots.map(toRow)];
    const widths = rows[0]!.map((_, column) =>
      rows.reduce((width, row) => Math.max(width, row[column]!.length), 0),
    );
    for (const row of rows)
      printLines(
        row
          .map((cell, column) => cell.padEnd(widths[column]!))
          .join('  ')
          .trimEnd(),
      );
  });
}

/** The other snapshots are still shown, but the command fails. */
export function reportDamage(message: string): void {
  printProblems('error', [message]);
  process.exitCode = EXIT_FAILURE;
}

function toJson({ id, time, paths, hostname, tags, source, complete, parent, totals }: Snapshot): object {
  return {
    id,
    time,
    paths,
    hostname,
    tags,
    source: source ?? null,
    complete,
    parent: parent ?? null,
    files: totals?.files ?? null,
    bytes_total: totals?.bytesTotal ?? null,
  };
}

function toRow({ id, time, hostname, totals, tags, paths }: Snapshot): string[] {
  const shortTags = tags.map((tag) =>
    tag.startsWith(RESERVED_TAG_PREFIX) ? tag.slice(RESERVED_TAG_PREFIX.length) : tag,
  );
  const size = totals ? formatBytes(totals.bytesTotal) : '';
  return [shortId(id), formatTime(time.toISOString()), hostname, size, shortTags.join(','), paths.join(' ')];
}
