import { open, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { dumpErrors, type RestoreContext } from '../../sdk/index.js';
import type { SqliteConfig } from './config.js';
import { COPY, errors, kindOf, run } from './database.js';

/** Replaces the pages in one transaction. A file put in its place would meet the old log, and open connections. */
export async function restore(context: RestoreContext<SqliteConfig>): Promise<void> {
  const { config, snapshot, overwrite, scratch } = context;
  const { path } = config;
  const copy = join(scratch(), COPY);
  // By the name that it had then, which the settings may since have changed.
  const name = snapshot.paths[0] ?? basename(path);
  await writeFile(copy, await snapshot.open(name));
  const saved = await kindOf(copy);
  if (saved !== 'a database') throw errors.sqlite_file_unusable(`${name} in the snapshot`, saved);

  const kind = await kindOf(path);
  if (kind === 'not an SQLite file') throw errors.sqlite_target_unusable(path);
  if (kind === 'a database' && !overwrite) {
    const objects = await run(context, ['-readonly', path], ['SELECT count(*) FROM sqlite_master;']);
    if (objects !== '0') throw dumpErrors.database_not_empty(path);
  }
  if (kind === 'missing') await createForOwnerOfFolder(path);
  await run(context, [path], [`.restore ${COPY}`]);
}

/** sqlite3 would make a file that everyone can read, and that under root the application cannot write. */
async function createForOwnerOfFolder(path: string): Promise<void> {
  const { uid, gid } = await stat(dirname(path));
  const file = await open(path, 'wx', 0o600);
  try {
    if (process.getuid?.() === 0) await file.chown(uid, gid);
  } finally {
    await file.close();
  }
}
