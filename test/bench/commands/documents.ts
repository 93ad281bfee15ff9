import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const DOCUMENTS = 10_000;
const PER_FOLDER = 50;

/** A folder of so many files of 2 kB. Gives the same one to whoever asks again. */
export function documentsIn(scratch: string, files: number) {
  const source = join(scratch, `documents-${files}`);
  if (existsSync(source)) return source;
  for (let file = 0; file < files; file++) {
    const folder = join(source, String(Math.floor(file / 1000)), String(Math.floor(file / PER_FOLDER)));
    if (file % PER_FOLDER === 0) mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `${file}.txt`), randomBytes(1000).toString('hex'));
  }
  return source;
}

/** Gives the path of the one document that it changes. */
export function editOne(source: string) {
  const path = join(source, '0/0/0.txt');
  writeFileSync(path, randomBytes(1000).toString('hex'));
  return path;
}
