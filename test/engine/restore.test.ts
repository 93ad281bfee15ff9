import { execFileSync } from 'node:child_process';
import {
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { writeIndex } from '../../shared/repository/index-files.js';
import { makeAwkwardTree } from '../harness/awkward-tree.js';
import { describeTree } from '../harness/compare.js';
import { withHooks } from '../harness/faulty-storage.js';
import { Forge } from '../harness/forge.js';
import { tool } from '../harness/programs.js';
import { noise, UNPRIVILEGED, Workbench } from '../harness/workbench.js';

const MIB = 1 << 20;

function outsideOf(bench: Workbench) {
  const outside = join(bench.folder, 'outside');
  mkdirSync(outside);
  writeFileSync(join(outside, 'precious'), 'untouched');
  return outside;
}

describe('a restore writes nothing outside its target', () => {
  test.for(['..', '../outside/precious', '/etc/x', '.', '', '\\x2e\\x2e', '..\\u002foutside', 'a\\x00b'])(
    'when the snapshot has an entry named %j',
    async (name) => {
      const bench = await Workbench.with();
      const outside = outsideOf(bench);
      const before = describeTree(outside);
      const forge = new Forge(bench.repository);
      await forge.storeSnapshot(
        forge.tree(forge.folder(name, forge.folder('outside', forge.file('precious', 'evil')))),
      );

      const { complete, target } = await bench.restore({ overwrite: true });
      expect(complete).toBe(false);
      expect(readdirSync(target)).toEqual([]);
      expect(describeTree(outside)).toEqual(before);
    },
  );

  test('when the snapshot has a symlink and a folder of one name', async () => {
    const bench = await Workbench.with();
    const outside = outsideOf(bench);
    const before = describeTree(outside);
    const forge = new Forge(bench.repository);
    const link = { name: 'door', type: 'symlink', linktarget: outside };
    await forge.storeSnapshot(forge.tree(link, forge.folder('door', forge.file('precious', 'evil'))));

    expect((await bench.restore({ overwrite: true })).complete).toBe(false);
    expect(describeTree(outside)).toEqual(before);
  });

  test.for([false, true])(
    'when the target holds links that lead out, with overwrite %s',
    async (overwrite) => {
      const bench = await Workbench.with({
        'folder/precious': 'new',
        soft: 'new',
        hard: 'new',
        twin: 'untouched',
      });
      execFileSync('chmod', ['777', bench.path('twin')]);
      await bench.backup();
      const outside = outsideOf(bench);
      const target = bench.newTarget();
      const restored = join(target, bench.source);
      mkdirSync(restored, { recursive: true });
      symlinkSync(outside, join(restored, 'folder'));
      symlinkSync(join(outside, 'precious'), join(restored, 'soft'));
      for (const name of ['hard', 'twin']) linkSync(join(outside, 'precious'), join(restored, name));
      const before = describeTree(outside);

      const { errors } = await bench.restore({ target, overwrite });
      expect(describeTree(outside)).toEqual(before);
      expect(errors).toHaveLength(overwrite ? 0 : 3);
      if (overwrite) expect(describeTree(restored)).toEqual(describeTree(bench.source));
    },
  );
});

test('files that differ are replaced only with --overwrite, and others in the target stay', async () => {
  const bench = await Workbench.with({ edited: 'saved', lost: 'saved' });
  await bench.backup();
  const { target, restored } = await bench.restore();
  writeFileSync(join(restored, 'edited'), 'newer');
  writeFileSync(join(restored, 'extra'), 'mine');
  rmSync(join(restored, 'lost'));
  const contents = () =>
    ['edited', 'lost', 'extra'].map((name) => readFileSync(join(restored, name), 'utf8'));

  const args = ['restore', 'latest', '--target', target];
  expect(await bench.bkp(args)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/edited: .*overwrite/),
  });
  expect(contents()).toEqual(['newer', 'saved', 'mine']);
  expect(await bench.bkp([...args, '--overwrite'])).toMatchObject({ code: 0 });
  expect(contents()).toEqual(['saved', 'saved', 'mine']);
});

test('a folder with files in it is not deleted to make room for a file', async () => {
  const bench = await Workbench.with({ name: 'a file' });
  await bench.backup();
  const target = bench.newTarget();
  mkdirSync(join(target, bench.path('name/inside')), { recursive: true });
  const { errors, restored } = await bench.restore({ target, overwrite: true });
  expect(errors).toEqual([expect.stringContaining('not empty')]);
  expect(readdirSync(restored, { recursive: true })).toEqual(['name', 'name/inside']);
});

test('restoring over a finished restore changes nothing and fetches no file data', async () => {
  const bench = await Workbench.with();
  makeAwkwardTree(bench.source);
  await bench.backup();
  const { target, restored } = await bench.restore();
  const inode = statSync(join(restored, 'large')).ino;

  let fetched = 0;
  const again = await bench.restore(
    { target },
    withHooks(bench.repository, { read: (_, range) => (fetched += range?.length ?? 0) }),
  );
  expect(again).toMatchObject({ errors: [], warnings: [] });
  expect(fetched).toBeLessThan(20_000);
  expect(statSync(join(restored, 'large')).ino).toBe(inode);
  expect(describeTree(restored)).toEqual(describeTree(bench.source));
});

test('an interrupted restore leaves no half file under its name, and goes on where it stopped', async () => {
  const bench = await Workbench.with({ large: noise(128 * MIB) });
  await bench.backup();
  const target = bench.newTarget();
  const stop = new AbortController();
  const onProgress = ({ bytes }: { bytes: number }) => bytes > 40 * MIB && stop.abort(new Error('stopped'));
  await expect(bench.restore({ target, signal: stop.signal, onProgress })).rejects.toThrow('stopped');
  expect(readdirSync(join(target, bench.source))).toEqual([expect.stringMatching(/^\.bkp-partial-/)]);

  let fetched = 0;
  const { restored } = await bench.restore(
    { target },
    withHooks(bench.repository, { read: (_, range) => (fetched += range?.length ?? 0) }),
  );
  expect(fetched).toBeLessThan(90 * MIB);
  expect(describeTree(restored)).toEqual(describeTree(bench.source));
});

test('--include restores what matches and the folders above it, and no more', async () => {
  const bench = await Workbench.with({
    'a/x.pdf': '1',
    'a/y.txt': '2',
    'b/c/[1].txt': '3',
    'b/d': '4',
    'e/f': '5',
  });
  await bench.backup();
  const { restored } = await bench.restore({ include: ['*.pdf', bench.path('b/c/[1].txt')] });
  expect(readdirSync(restored, { recursive: true }).sort()).toEqual([
    'a',
    'a/x.pdf',
    'b',
    'b/c',
    'b/c/[1].txt',
  ]);
});

test('an --include that matches nothing fails, after the others are restored', async () => {
  const bench = await Workbench.with({ file: '1' });
  await bench.backup();
  const target = bench.newTarget();
  await expect(bench.restore({ target, include: ['file', 'typo'] })).rejects.toThrow(
    /Nothing in the snapshot matches typo\./,
  );
  expect(existsSync(join(target, bench.path('file')))).toBe(true);

  const typos = Array.from({ length: 5000 }, (_, number) => `typo${number}`);
  await expect(bench.restore({ include: typos })).rejects.toThrow('typo9 and 4990 more.');
});

test('includes that only take back are refused, since they would restore nothing', async () => {
  const bench = await Workbench.with({ 'a.iso': '1', kept: '2' });
  await bench.backup();
  await expect(bench.restore({ include: ['!*.iso'] })).rejects.toMatchObject({ code: 'pattern_invalid' });
  expect(readdirSync((await bench.restore({ include: ['/', '!*.iso'] })).restored)).toEqual(['kept']);
});

describe('the names of one file', () => {
  async function benchWithLinks(content: string | Buffer) {
    const bench = await Workbench.with({ a: content });
    for (const name of ['b', 'c', 'd']) linkSync(bench.path('a'), bench.path(name));
    await bench.backup();
    return bench;
  }

  test('stay linked to each other where the first cannot be restored', async () => {
    const bench = await benchWithLinks('saved');
    const target = bench.newTarget();
    mkdirSync(join(target, bench.source), { recursive: true });
    for (const name of ['a', 'b']) writeFileSync(join(target, bench.path(name)), 'newer');

    const { errors, restored } = await bench.restore({ target });
    expect(errors).toHaveLength(2);
    expect(['a', 'b', 'c', 'd'].map((name) => statSync(join(restored, name)).nlink)).toEqual([1, 1, 2, 2]);
  });

  test.for([MIB, 9 * MIB])(
    'do not wait for ever on a first of %i bytes whose storage fails',
    async (size) => {
      const bench = await benchWithLinks(noise(size));
      const failing = withHooks(bench.repository, {
        read(_, range) {
          if (range && range.length >= MIB) throw new Error('storage has gone');
        },
      });
      await expect(bench.restore({}, failing)).rejects.toThrow('storage has gone');
    },
  );
});

test('files whose data lies scattered over many packs need only a few open files', async () => {
  const bench = await Workbench.with();
  const forge = new Forge(bench.repository);
  const files = [];
  const packs = [];
  for (let number = 1000; number < 1200; number++) {
    files.push(forge.file(String(number), String(number)));
    packs.push(...(await forge.storePacks()));
  }
  await writeIndex(bench.repository, packs);
  await forge.storeSnapshot(forge.tree(...files));
  const args = ['restore', 'latest', '--target', bench.newTarget()];
  bench.env.BKP_THREADS = '2';
  expect(await bench.bkp(args, { launcher: ['prlimit', '--nofile=128:128'] })).toMatchObject({
    code: 0,
    stderr: '',
  });
});

test('a setuid bit is dropped where the file cannot be given to its owner', async () => {
  const bench = await Workbench.with();
  const forge = new Forge(bench.repository);
  await forge.storeSnapshot(forge.tree(forge.file('program', 'x', { uid: 4321, mode: 2 ** 23 + 0o755 })));
  const target = bench.newTarget();
  expect(
    await bench.bkp(['restore', 'latest', '--target', target], { launcher: UNPRIVILEGED }),
  ).toMatchObject({ code: 0 });
  expect(statSync(join(target, 'program')).mode & 0o7777).toBe(0o755);
});

test('the target’s default access list gives nobody rights that they did not have', async () => {
  const bench = await Workbench.with({ 'folder/private': 'x' });
  await bench.backup();
  const target = bench.newTarget();
  mkdirSync(target);
  const user1234MayRead =
    '0x0200000001000700ffffffff02000400d204000004000400ffffffff10000400ffffffff20000000ffffffff';
  execFileSync(tool('setfattr'), ['-n', 'system.posix_acl_default', '-v', user1234MayRead, target]);
  expect(describeTree((await bench.restore({ target })).restored)).toEqual(describeTree(bench.source));
});

test('a target disk that fills ends the restore with a clear error', async () => {
  const bench = await Workbench.with({ file: noise(3 * MIB) });
  await bench.backup();
  const target = bench.newTarget();
  const script = 'mkdir "$0" && mount -t tmpfs -o size=1m tmpfs "$0" && exec "$@"';
  const launcher = ['unshare', '--map-root-user', '--mount', 'sh', '-c', script, target];
  const { code, stdout } = await bench.bkp(['restore', 'latest', '--target', target, '--json'], { launcher });
  expect({ code, error: JSON.parse(stdout).error.code }).toEqual({ code: 1, error: 'target_full' });
});
