import {
  closeSync,
  copyFileSync,
  existsSync,
  fstatSync,
  mkdirSync,
  openSync,
  readlinkSync,
  rmSync,
  type Stats,
} from 'node:fs';
import { join } from 'node:path';
import { MINUTE, SECOND } from '../../../sdk/index.js';
import { isSame, readAt } from './live-file.js';

const MAGIC = Buffer.from('SQLite format 3\0');
const SMALLEST_PAGE = 512;
const ALL_PAGES = 2 ** 31 - 1;
const JOURNAL_MODE_OFFSET = 18;
const WAL_MODE = 2;
/** Past the coarsest file times, so that a further write is sure to change the time. */
const SETTLED = 3 * SECOND;

/** The files that SQLite keeps beside a database. A consistent copy holds what they do. */
export const SIDECAR = /-(wal|shm|journal)$/;

export function isSqlite(fd: number, { size }: Stats): boolean {
  return size >= SMALLEST_PAGE && readAt(fd, 0, MAGIC.length).equals(MAGIC);
}

/** Hands `use` a consistent copy of the database that `fd` has open. */
export async function withSqliteCopy(
  fd: number,
  scratch: string,
  use: (copy: number) => Promise<void>,
): Promise<void> {
  const path = join(scratch, 'database');
  mkdirSync(scratch, { mode: 0o700 });
  try {
    if (!copyIfClosed(fd, path)) await copyThroughSqlite(fd, path);
    const copy = openSync(path, 'r');
    await use(copy).finally(() => closeSync(copy));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** SQLite follows this link to the real name, whatever its bytes, and finds the log beside it. */
const linkTo = (fd: number): string => `/proc/self/fd/${fd}`;

/** A WAL database with no log is open nowhere. Opening it would create one, which a read-only mount forbids. */
function copyIfClosed(fd: number, path: string): boolean {
  const before = fstatSync(fd);
  const log = Buffer.concat([readlinkSync(linkTo(fd), 'buffer'), Buffer.from('-wal')]);
  const isWal = readAt(fd, JOURNAL_MODE_OFFSET, 1)[0] === WAL_MODE;
  if (!isWal || Date.now() - before.mtimeMs < SETTLED || existsSync(log)) return false;
  copyFileSync(linkTo(fd), path);
  if (!existsSync(log) && isSame(before, fstatSync(fd))) return true;
  rmSync(path);
  return false;
}

async function copyThroughSqlite(fd: number, path: string): Promise<void> {
  const { DatabaseSync, backup } = await import('@photostructure/sqlite');
  const database = new DatabaseSync(linkTo(fd), { readOnly: true, timeout: MINUTE });
  try {
    // Taking the read lock here bounds the wait for it, and a copy in steps would restart at each write.
    database.exec('BEGIN; PRAGMA schema_version');
    await backup(database, path, { rate: ALL_PAGES });
  } finally {
    database.close();
  }
}
