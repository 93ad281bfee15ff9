import { readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import type { StreamedEntry } from '../../shared/backup/sources.js';
import { noise, Workbench } from '../harness/workbench.js';

const MTIME = new Date('2020-01-02T03:04:05.678Z');

function entry(path: string, content?: Buffer | string, more: Partial<StreamedEntry> = {}): StreamedEntry {
  const bytes = Buffer.from(content ?? '');
  const data = Readable.from([bytes.subarray(0, 3), bytes.subarray(3)]);
  const owner = { uid: process.getuid!(), gid: process.getgid!() };
  return {
    path,
    type: content === undefined ? 'dir' : 'file',
    mode: 0o750,
    ...owner,
    mtime: MTIME,
    data,
    ...more,
  };
}

function backUp(bench: Workbench, ...entries: StreamedEntry[]) {
  return bench.backup({ paths: [], folders: [{ path: bench.source, entries: Readable.from(entries) }] });
}

test('entries in any order become the folder’s contents, and deduplicate with the same files on disk', async () => {
  const large = noise(10 << 20);
  const bench = await Workbench.with({ 'on disk only': large });
  await bench.backup();
  const { figures } = await backUp(
    bench,
    entry('z/implied/large', large),
    entry('./z/'),
    entry('.'),
    entry('small', 'some text'),
    entry('empty', ''),
    entry('link', undefined, { type: 'symlink', linkTarget: 'small' }),
  );
  expect(figures).toMatchObject({ files: 3, bytesTotal: large.length + 9 });
  expect(figures.bytesStored).toBeLessThan(10_000);

  await bench.restic('check', '--read-data');
  const { restored } = await bench.restore();
  expect(readdirSync(restored)).toEqual(['empty', 'link', 'small', 'z']);
  expect(readFileSync(join(restored, 'z/implied/large')).equals(large)).toBe(true);
  expect(readFileSync(join(restored, 'small'), 'utf8')).toBe('some text');
  expect(readlinkSync(join(restored, 'link'))).toBe('small');
  expect(statSync(join(restored, 'z'))).toMatchObject({ mode: 0o40750, mtime: MTIME });
});

test.for([
  ['a', '../b'],
  ['a', 'a'],
  ['a', 'a/b'],
  ['a/b', 'a'],
])('files named %s and %s are refused', async (paths) => {
  const entries = paths.map((path) => entry(path, 'x'));
  await expect(backUp(await Workbench.with(), ...entries)).rejects.toMatchObject({
    code: 'streamed_entry_invalid',
  });
});

test('a stream with no files, where there were some, fails like an empty folder', async () => {
  const bench = await Workbench.with();
  await backUp(bench, entry('file', 'x'));
  await expect(backUp(bench, entry('folder'))).rejects.toMatchObject({ code: 'source_empty' });
});
