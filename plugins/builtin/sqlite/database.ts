import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { catalogue, hasCode, messageOf, MINUTE, type StepContext } from '../../sdk/index.js';
import type { SqliteConfig } from './config.js';

type Context = StepContext<SqliteConfig>;

const MAGIC = 'SQLite format 3\0';
/** In the scratch folder. The name is fixed, so that no setting is ever part of a command to sqlite3. */
export const COPY = 'copy.sqlite';

export const errors = catalogue(
  {
    sqlite_file_unusable: (path: string, kind: string) => `The database ${path} is ${kind}.`,
    sqlite_target_unusable: (path: string) =>
      `${path} is not an SQLite database, so it is not replaced. Move it away, and restore again.`,
    sqlite_damaged: (report: string) => `The database is damaged: ${report}`,
  },
  { permanent: true },
);

/** Left to itself, sqlite3 creates what is missing, waits on a pipe, and opens a zip file as a table. */
export async function kindOf(
  path: string,
): Promise<'missing' | 'empty' | 'a database' | 'not an SQLite file'> {
  const found = await stat(path).catch((error: unknown) => {
    if (!hasCode(error, 'ENOENT')) throw error;
  });
  if (!found) return 'missing';
  if (!found.isFile()) return 'not an SQLite file';
  if (found.size === 0) return 'empty';
  const start = await text(createReadStream(path, { end: MAGIC.length - 1 }));
  return start === MAGIC ? 'a database' : 'not an SQLite file';
}

/** Runs these lines in the scratch folder, stops at the first error, and gives what they print. */
export async function run(
  { config, exec, scratch }: Context,
  opening: string[],
  lines: string[],
): Promise<string> {
  const { stdout } = await exec([config.program, '-batch', '-bail', '-init', '/dev/null', ...opening], {
    cwd: scratch(),
    input: [`.timeout ${MINUTE}`, ...lines, ''].join('\n'),
    install: 'sqlite3',
    timeoutSeconds: config.timeout_seconds,
  });
  return stdout.trim();
}

/** Pages are copied unread, so damage would otherwise be saved until no good snapshot is left. */
export async function demandSoundCopy(context: Context): Promise<void> {
  const check = ['PRAGMA ignore_check_constraints = ON;', 'PRAGMA quick_check(5);'];
  const report = await run(context, [COPY], check).catch((error: unknown) => {
    if (!/no such (collation|function|module|tokenizer)|unknown function/.test(messageOf(error))) throw error;
    context.log.info(
      `The copy is not checked, since that needs its application's own code: ${messageOf(error)}`,
    );
    return 'ok';
  });
  if (report !== 'ok') throw errors.sqlite_damaged(report);
}
