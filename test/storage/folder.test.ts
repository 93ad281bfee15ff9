import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { FolderStorage } from '../../shared/storage/folder.js';
import { fleetStorageAt, keysIn } from '../harness/fleet-storage.js';
import { scratchFolder } from '../harness/scratch.js';

const data = Buffer.from('data');

test.each(['missing', 'empty'])(
  'a folder that turns up %s is not written to until it is back',
  async (how) => {
    const root = join(scratchFolder(), 'share');
    const storage = new FolderStorage(root);
    await storage.create('data/a', data);
    renameSync(root, `${root}.away`);
    if (how === 'empty') mkdirSync(root);

    const vanished = { code: 'storage_vanished', permanent: false };
    await expect(storage.create('data/b', data)).rejects.toMatchObject(vanished);
    await expect(storage.read('data/a')).rejects.toMatchObject(vanished);
    await expect(keysIn(storage)).rejects.toMatchObject(vanished);
    expect(existsSync(join(root, 'data'))).toBe(false);

    rmSync(root, { recursive: true, force: true });
    renameSync(`${root}.away`, root);
    await storage.create('data/b', data);
    expect(await keysIn(storage)).toEqual(['data/a', 'data/b']);
  },
);

test("a killed writer's file is cleared, a live writer's is kept, and neither is listed", async () => {
  const root = scratchFolder();
  for (const name of ['dead-tmp-1', 'live-tmp-2']) writeFileSync(join(root, name), data);
  utimesSync(join(root, 'dead-tmp-1'), new Date(0), new Date(0));
  expect(await keysIn(new FolderStorage(root))).toEqual([]);
  expect(readdirSync(root)).toEqual(['live-tmp-2']);
});

test('an uploader hears that the disk is full, and nothing of its object stays', async () => {
  const root = scratchFolder();
  const { signed } = await fleetStorageAt(root);
  const handle = await open(root);
  await handle.close();
  const full = Object.assign(new Error('no space left on device'), { code: 'ENOSPC' });
  const write = vi.spyOn(Object.getPrototypeOf(handle), 'write').mockRejectedValueOnce(full);
  onTestFinished(() => write.mockRestore());

  const pack = Buffer.alloc(16 << 20);
  await expect(signed.create('pack', pack)).rejects.toMatchObject({ code: 'storage_full' });
  expect(readdirSync(root)).toEqual([]);
  await signed.create('pack', pack);
  expect(readdirSync(root)).toEqual(['pack']);
});
