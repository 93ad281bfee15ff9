import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import {
  END_OF_ARCHIVE,
  headerBlocks,
  type TarEntry,
} from '../../plugins/builtin/data-folder/archive/tar-format.js';
import { restoreTest } from '../../plugins/builtin/data-folder/restore/restore-test.js';
import { restore } from '../../plugins/builtin/data-folder/restore/restore.js';
import { parseConfig } from '../../plugins/builtin/data-folder/service/config.js';
import { describeTree } from '../harness/compare.js';
import { serveOnLoopback, Site } from '../harness/data-folder.js';
import { isAlive, until } from '../harness/processes.js';
import { noise, UNPRIVILEGED } from '../harness/workbench.js';

const { signal } = new AbortController();
const noteIn = (folder: string) => fs.readFileSync(join(folder, 'note.txt'), 'utf8');
const restoreTo = (site: Site, archive: string) => restore(parseConfig(site.config), archive, signal);

describe('restore', () => {
  test('moves the present data aside, never over an earlier one, and keeps the folder’s mode', async () => {
    const site = new Site();
    fs.chmodSync(site.data, 0o750);
    const { file } = await site.backUp();
    site.write({ 'note.txt': 'second' });
    const first = await site.bkp(['restore', 'latest', '--json']);
    expect(JSON.parse(first.stdout)).toMatchObject({
      ok: true,
      previous: `${site.data}.before-restore`,
      warnings: [],
    });
    site.write({ 'note.txt': 'third' });
    expect((await site.bkp(['restore', file!])).stdout).toContain('.before-restore-2');

    expect(['', '.before-restore', '.before-restore-2'].map((end) => noteIn(site.data + end))).toEqual([
      'hello',
      'second',
      'third',
    ]);
    expect(fs.statSync(site.data).mode & 0o777).toBe(0o750);
    // The restored manifest must not turn up twice in the next archive.
    expect((await restoreTo(site, (await site.backUp()).archive)).warnings).toEqual([]);
  });

  test('warns if the worker still runs', async () => {
    const site = await Site.withWorker();
    const { warnings } = await restoreTo(site, (await site.backUp()).archive);
    expect(warnings).toEqual([expect.stringContaining('Stop both')]);
  });

  test('makes a data folder that is gone', async () => {
    const site = new Site();
    const { archive } = await site.backUp();
    fs.rmSync(site.data, { recursive: true });
    expect((await restoreTo(site, archive)).previous).toBeNull();
    expect(noteIn(site.data)).toBe('hello');
  });

  test('works inside a data folder that cannot be renamed, and later backups leave the old data out', async () => {
    const site = new Site();
    const { archive } = await site.backUp();
    site.write({ 'note.txt': 'second' });
    site.configFile();
    fs.chmodSync(site.folder, 0o555);
    expect((await site.bkp(['restore', archive], { launcher: UNPRIVILEGED })).code).toBe(0);
    fs.chmodSync(site.folder, 0o700);
    expect([noteIn(site.data), noteIn(join(site.data, '.before-restore'))]).toEqual(['hello', 'second']);
    expect((await site.backUp()).left_out).toEqual([
      { path: '.before-restore', reason: 'left by a restore' },
    ]);
  });

  test('leaves a target that is inside the data folder where it was', async () => {
    const site = new Site({ 'saved/keep': '', 'note.txt': 'hello' });
    site.config.target = join(site.data, 'saved');
    const archive = join(site.config.target, (await site.run()).file!);
    await restoreTo(site, archive);
    expect(fs.existsSync(archive)).toBe(true);
  });

  test.each(['gnu', 'posix'])(
    'takes what GNU tar packed in its %s format, with a warning',
    async (format) => {
      const site = new Site({ 'note.txt': 'hello', [`${'é'.repeat(90)}/x`]: 'long' });
      fs.linkSync(join(site.data, 'note.txt'), join(site.data, 'twin'));
      const archive = join(site.target, 'by-hand.tar.gz');
      execFileSync('tar', [`--format=${format}`, '-czf', archive, '-C', site.data, '.']);
      expect((await restoreTo(site, archive)).warnings).toEqual([
        expect.stringContaining('.circus-backup.json'),
      ]);
      execFileSync('diff', ['-r', site.data, `${site.data}.before-restore`]);
    },
  );

  test('changes nothing if the archive is damaged, cut short or lacks an entry', async () => {
    const site = new Site({ a: 'x', big: noise(1_500_000) });
    const { archive, unpacked } = await site.backUp();
    fs.rmSync(unpacked, { recursive: true });
    const whole = fs.readFileSync(archive);
    const tar = gunzipSync(whole);
    const damages = {
      'is damaged': Buffer.from(whole).fill(7, 5000, 5004),
      'is cut short': whole.subarray(0, -4),
      'is cut sho': gzipSync(tar.subarray(0, 1024)),
      'was made with 3': gzipSync(tar.subarray(1024)),
    };
    for (const [cause, bytes] of Object.entries(damages)) {
      fs.writeFileSync(archive, bytes);
      await expect(restoreTo(site, archive)).rejects.toThrow(cause);
      expect(fs.readdirSync(site.folder).sort()).toEqual(['backup', 'data']);
      expect(fs.readdirSync(site.data).sort()).toEqual(['a', 'backup.json', 'big']);
    }
  });

  test.each<[string, (outside: string) => [string, TarEntry['type'], string?][]]>([
    ['a path with ..', () => [['../outside/new', 'file']]],
    ['an absolute path', (outside) => [[`${outside}/new`, 'file']]],
    [
      'a file below a symlink',
      (outside) => [
        ['a', 'symlink', outside],
        ['a/new', 'file'],
      ],
    ],
    [
      'a symlink below a symlink',
      (outside) => [
        ['a', 'symlink', outside],
        ['a/new', 'symlink', 'x'],
      ],
    ],
    [
      'a file over a symlink',
      (outside) => [
        ['a', 'symlink', `${outside}/own`],
        ['a', 'file'],
      ],
    ],
    [
      'a folder over a symlink',
      (outside) => [
        ['a', 'symlink', outside],
        ['a', 'dir'],
      ],
    ],
    ['a hard link that leads out', () => [['a', 'hardlink', '../outside/own']]],
    [
      'a hard link through a symlink',
      (outside) => [
        ['a', 'symlink', outside],
        ['b', 'hardlink', 'a/own'],
      ],
    ],
  ])('refuses %s, and writes nothing outside its folder', async (_, entriesFor) => {
    const site = new Site();
    const outside = join(site.folder, 'outside');
    site.write({ own: 'untouched' }, outside);
    const before = describeTree(outside);
    const blocks = entriesFor(outside).flatMap(([path, type, linkTarget]) =>
      headerBlocks({
        path,
        type,
        linkTarget,
        mode: 0o777,
        uid: 0,
        gid: 0,
        size: 0,
        mtime: new Date(0),
      } as TarEntry),
    );
    site.write({ 'odd.tar.gz': gzipSync(Buffer.concat([...blocks, END_OF_ARCHIVE])) }, site.target);
    await expect(restoreTo(site, join(site.target, 'odd.tar.gz'))).rejects.toMatchObject({
      code: 'archive_unusable',
    });
    expect(describeTree(outside)).toEqual(before);
    expect(noteIn(site.data)).toBe('hello');
  });
});

describe('restore-test', () => {
  async function tryWith(restore_test: (site: Site) => object | undefined, into?: (site: Site) => string) {
    const site = new Site();
    const { archive } = await site.backUp();
    const before = describeTree(site.data);
    const config = parseConfig({ ...site.config, restore_test: restore_test(site) });
    try {
      return await restoreTest(config, archive, { into: into?.(site), signal });
    } finally {
      expect(describeTree(site.data)).toEqual(before);
    }
  }

  test('keeps the copy where it is asked to, but never in the live data', async () => {
    const result = await tryWith(
      () => undefined,
      (site) => join(site.folder, 'copy'),
    );
    expect([result.healthy, noteIn(result.folder!)]).toEqual([null, 'hello']);
    await expect(
      tryWith(
        () => undefined,
        (site) => join(site.data, 'copy'),
      ),
    ).rejects.toThrow('inside the live data');
    await expect(
      tryWith(
        () => undefined,
        (site) => site.target,
      ),
    ).rejects.toThrow('is not empty');
  });

  test('fails with the last words of an application that does not start', async () => {
    await expect(tryWith(() => ({ command: 'cat {data}/note.txt; exit 3' }))).rejects.toThrow(
      /status 3.*hello/s,
    );
  });

  test('ends all that an application started, if it is never healthy', async () => {
    const failure = await tryWith(() => ({
      command: 'sleep 600 & echo pid $!; wait',
      timeout_seconds: 1,
    })).catch(String);
    expect(failure).toContain('was not healthy');
    await until(() => !isAlive(Number(/pid (\d+)/.exec(failure as string)?.[1])));
  });

  test('refuses a command that names the live data, and a health URL that the live application answers', async () => {
    await expect(tryWith((site) => ({ command: `touch ${site.data}/oops` }))).rejects.toThrow(
      'names the live data',
    );
    const health_url = await serveOnLoopback((_, response) => response.end());
    await expect(tryWith(() => ({ command: 'true', health_url }))).rejects.toThrow(
      'answers at "health_url" already',
    );
  });
});
