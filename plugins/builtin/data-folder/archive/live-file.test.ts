import {
  appendFileSync,
  closeSync,
  fstatSync,
  openSync,
  renameSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from '../../../../test/harness/scratch.js';
import { readLiveFile } from './live-file.js';

const LARGE = 33 << 20;

/** Changes a file once its size is known, and for a large one, once its first piece is read. */
function readWhile(size: number, change: (path: string) => void) {
  const path = join(scratchFolder(), 'file');
  writeFileSync(path, Buffer.alloc(size, 'a'));
  utimesSync(path, 1, 1);
  const fd = openSync(path, 'r');
  const stats = fstatSync(fd);
  let warned = false;
  if (size < LARGE) change(path);
  const content = readLiveFile(fd, stats, () => (warned = true));
  const pieces: Buffer[] = [];
  for (const piece of content.pieces) if (pieces.push(piece) === 1 && size === LARGE) change(path);
  closeSync(fd);
  const bytes = Buffer.concat(pieces);
  expect(bytes.length).toBe(content.size);
  return { size: bytes.length, ends: `${bytes.subarray(0, 1)}${bytes.subarray(-1)}`, warned };
}

const grow = (path: string) => appendFileSync(path, 'b');
const rewrite = (path: string) => writeFileSync(path, 'b', { flag: 'r+' });
const shrink = (path: string) => truncateSync(path, 5);
const replace = (path: string) => (writeFileSync(`${path}.new`, 'b'), renameSync(`${path}.new`, path));

test.each([
  ['a small file that is rewritten is read again', 10, rewrite, { size: 10, ends: 'ba', warned: false }],
  ['a small file that shrinks is read again', 10, shrink, { size: 5, ends: 'aa', warned: false }],
  [
    'a large file that is replaced stays the version it was',
    LARGE,
    replace,
    { size: LARGE, ends: 'aa', warned: false },
  ],
  ['a large file that grows is taken as it was', LARGE, grow, { size: LARGE, ends: 'aa', warned: false }],
  [
    'a large file that is rewritten earns a warning',
    LARGE,
    rewrite,
    { size: LARGE, ends: 'aa', warned: true },
  ],
  ['a large file that shrinks earns a warning', LARGE, shrink, { size: LARGE, ends: 'a\0', warned: true }],
])('%s', (_, size, change, expected) => {
  expect(readWhile(size, change)).toEqual(expected);
});
