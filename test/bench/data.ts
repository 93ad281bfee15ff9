import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { appendFileSync, copyFileSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { MIB } from '../../shared/sizes.js';
import { linuxSource } from '../harness/linux-source.js';
import { PROJECT, tool } from '../harness/programs.js';

export interface DataSet {
  title: string;
  /** Never tuned on, so it shows whether a gain is general. */
  heldOut?: true;
  /** Fills an empty folder. The benchmark changes these files, so they are always copies. */
  make(folder: string): void;
}

export const DATA_SETS: Record<string, DataSet> = {
  linux: {
    title: 'The Linux 6.1 source',
    make: (folder) => execFileSync('cp', ['--archive', `${linuxSource()}/.`, folder]),
  },
  media: {
    title: 'Incompressible media',
    make(folder) {
      writeNoise(join(folder, 'film.mp4'), 320 * MIB);
      for (let photo = 0; photo < 60; photo++) writeNoise(join(folder, `${photo}.jpg`), 5 * MIB);
    },
  },
  binaries: {
    title: 'Binaries',
    heldOut: true,
    make(folder) {
      for (const name of ['mongod', 'minio', 'restic', 'docker-compose'] as const)
        copyFileSync(tool(name), join(folder, name));
    },
  },
  database: {
    title: 'A SQLite database',
    heldOut: true,
    make: (folder) => writeDatabase(join(folder, 'shop.db'), 1_500_000),
  },
  tiny: {
    title: 'Ten small files',
    make(folder) {
      for (let note = 0; note < 10; note++) writeFileSync(join(folder, `${note}.txt`), `note ${note}\n`);
    },
  },
};

/** borg never trusts its cache for the newest file, so that must not be a large one. */
export async function writeNewest(folder: string) {
  await setTimeout(50);
  writeFileSync(join(folder, '.newest'), 'newest\n');
}

export function writeNoise(path: string, bytes: number) {
  for (let left = bytes; left > 0; left -= 32 * MIB)
    appendFileSync(path, randomBytes(Math.min(left, 32 * MIB)));
}

export function writeDatabase(path: string, rows: number) {
  const sql = `
    PRAGMA journal_mode = OFF;
    CREATE TABLE orders (id INTEGER PRIMARY KEY, token, email, placed_at, total, note);
    INSERT INTO orders SELECT value, hex(randomblob(12)), 'customer' || abs(random() % 90000) || '@example.com',
      datetime(1700000000 + value * 17, 'unixepoch'), abs(random() % 100000) / 100.0,
      printf('%d of item %d, to be left at door %d', abs(random() % 9), abs(random() % 5000), abs(random() % 300))
      FROM generate_series(1, ${rows});
    CREATE INDEX by_email ON orders (email);`;
  execFileSync(join(PROJECT, '.tools/databases/bin/sqlite3'), [path, sql]);
}

/** The regular files below a folder, in order of their paths. */
export function filesIn(folder: string) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .sort()
    .map((path) => ({ path, size: statSync(path).size }));
}

export type DataFile = ReturnType<typeof filesIn>[number];

export function bytesIn(files: DataFile[]) {
  return files.reduce((sum, { size }) => sum + size, 0);
}
