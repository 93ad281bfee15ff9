import { expect, test } from 'vitest';
import { archive } from '../../shared/backup/archive.js';
import { MAX_FOLDERS, MAX_PATH_CHARACTERS } from '../../shared/backup/growth.js';
import { verifyCommit } from '../../shared/backup/verify-commit.js';
import { findSnapshot } from '../../shared/repository/snapshots.js';
import { noise, Workbench } from '../harness/workbench.js';

const KEPT = noise(500_000, 'kept');

async function growthOf(added: Record<string, Buffer>) {
  const bench = await Workbench.with({ 'kept/file': KEPT });
  await bench.backup();
  const parent = await findSnapshot(bench.repository, 'latest');
  bench.write(added);
  const { tree } = await archive(bench.repository, { paths: [bench.source], parent });
  return { bench, ...(await verifyCommit(bench.repository, { tree, previousTree: parent.tree })).growth };
}

const tenThousands = (bytes: number) => Math.round(bytes / 10_000);

test('growth goes to the deepest folders that explain it, by what was stored and not what was copied', async () => {
  const mail = Array.from({ length: 40 }, (_, box) => [`mail/${box}/new`, noise(5000, box)] as const);
  const { bench, folders, versionBytes } = await growthOf({
    'a/b/videos/clip': noise(400_000, 'clip'),
    'copies/file': KEPT,
    'zeros/file': Buffer.alloc(400_000),
    ...Object.fromEntries(mail),
  });
  expect(folders.map(({ path }) => path)).toEqual([bench.path('a/b/videos'), bench.path('mail')]);
  expect(tenThousands(folders[0]!.bytes)).toBe(40);
  expect(versionBytes).toBeGreaterThan(1_100_000);
  expect(versionBytes).toBeLessThan(1_150_000);
});

test('however many folders grow and however long their names, the record stays small', async () => {
  const deep = `${'n'.repeat(250)}/${'m'.repeat(250)}`;
  const files = Array.from({ length: 300 }, (_, n) => [`${deep}/${n % 15}/${n}/f`, noise(2000, n)] as const);
  const { folders } = await growthOf(Object.fromEntries(files));
  expect(folders.length).toBeGreaterThanOrEqual(15);
  expect(folders.length).toBeLessThanOrEqual(MAX_FOLDERS);
  expect(Math.max(...folders.map(({ path }) => path.length))).toBe(MAX_PATH_CHARACTERS);
});
