import { cacheDir } from '../../shared/cache-dir.js';
import { RESERVED_TAG_PREFIX } from '../../shared/repository/snapshots.js';
import { reportBackup } from './backup-report.js';
import { usageErrors } from './errors.js';
import { formatCount } from './format.js';
import { interruption, startOpening, type CommonOptions } from './open.js';
import { withProgress } from './progress.js';
import { readExcludeFile } from './text-file.js';

interface BackupFlags extends CommonOptions {
  exclude?: string[];
  excludeFile?: string[];
  excludeCaches?: boolean;
  oneFileSystem?: boolean;
  allowEmpty?: boolean;
  tag?: string[];
  host?: string;
  stdin?: boolean;
  stdinFilename: string;
}

export async function run(paths: string[], flags: BackupFlags): Promise<void> {
  const { excludeCaches, oneFileSystem, allowEmpty, host: hostname } = flags;
  const tags = parseTags(flags.tag ?? []);
  const exclude = [...(flags.excludeFile ?? []).flatMap(readExcludeFile), ...(flags.exclude ?? [])];
  const repository = await startOpening(flags);
  // Only now, so that it loads while the key is being made.
  const { backup } = await import('../../shared/backup/backup.js');

  const result = await withProgress((bar) =>
    backup(repository, {
      paths,
      streams: flags.stdin ? [{ name: flags.stdinFilename, data: process.stdin }] : [],
      exclude,
      excludeCaches,
      oneFileSystem,
      allowEmpty,
      tags,
      hostname,
      skip: [cacheDir()],
      signal: interruption(),
      onTotals: bar && ((totals) => bar.setTotal(totals.bytesTotal)),
      onProgress: bar && (({ files, bytes }) => bar.update(bytes, formatCount(files, 'file'))),
    }),
  ).finally(() => flags.stdin && process.stdin.destroy());

  reportBackup(result, flags.json);
}

function parseTags(lists: string[]): string[] {
  const tags = lists.flatMap((list) => list.split(',')).map((tag) => tag.trim());
  const reserved = tags.find((tag) => tag.startsWith(RESERVED_TAG_PREFIX));
  if (reserved !== undefined) throw usageErrors.tag_reserved(reserved);
  return [...new Set(tags.filter((tag) => tag !== ''))];
}
