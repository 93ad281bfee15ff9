import { basename, join } from 'node:path';
import { fileStream, type Content, type StepContext } from '../../sdk/index.js';
import type { SqliteConfig } from './config.js';
import { COPY, demandSoundCopy, errors, kindOf, run } from './database.js';

/** A copy of the pages, with all that the write-ahead log has committed. SQLite can write one only to a file. */
export async function dump(context: StepContext<SqliteConfig>): Promise<Content> {
  const { path } = context.config;
  const kind = await kindOf(path);
  if (kind !== 'a database') throw errors.sqlite_file_unusable(path, kind);
  // Outside a read transaction the copy starts again at every write, and on a busy database never ends.
  await run(context, ['-readonly', path], ['BEGIN;', 'PRAGMA schema_version;', `.backup ${COPY}`]);
  await demandSoundCopy(context);
  return { streams: [{ name: basename(path), data: fileStream(join(context.scratch(), COPY)) }] };
}
