import { PutObjectCommand } from '@aws-sdk/client-s3';
import { mkdtempSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { initRepository } from '../../../shared/repository/repository.js';
import { FolderStorage } from '../../../shared/storage/folder.js';
import { mapInGroup } from '../../../shared/threads/task-group.js';
import { Forge } from '../../harness/forge.js';
import { bkp, restic } from '../contenders.js';
import { DATA_SETS, filesIn } from '../data.js';
import type { Settings } from '../measure.js';
import { proveSound } from '../proof.js';
import { FAR, withDistantMinio } from './distance.js';
import { Growth } from './growth.js';

const AT_ONCE = 8;

/** A repository that was never pruned, so that each snapshot still has its own index and packs. */
export async function benchHistory(scratch: string) {
  const table = new Growth('A long history', 500, 'snapshots');
  const source = mkdtempSync(join(scratch, 'notes-'));
  DATA_SETS.tiny.make(source);

  async function timeAll(home: string, where: string, storage: Settings = {}) {
    const settings = { ...bkp.settings(home), ...storage };
    const time = table.commandsWith(settings, { warm: [home] }, where);
    await table.commandsWith(settings, { warm: [home] }, `${where}, with no cache yet`)('ls latest');
    await time('ls latest');
    await time('snapshots');
    await time('find', 'diary');
    await time('restore latest', '--target', mkdtempSync(join(scratch, 'restored-')));
    await time('backup', source);
    await time('check');
    await time('check --read-data');
    await time('forget --keep-last 100');
    await time('prune');
  }

  await withDistantMinio(async ({ env, url, client }) => {
    for (const snapshots of table.sizes) {
      const [home, farHome] = ['near-', 'far-'].map((name) => mkdtempSync(join(scratch, name)));
      const { BKP_REPO: folder, BKP_PASSWORD: password } = bkp.settings(home);
      await writeHistory(folder!, password!, snapshots);
      await mapInGroup(filesIn(folder!), AT_ONCE, ({ path }) => {
        const Key = `${snapshots}/${relative(folder!, path)}`;
        return client.send(
          new PutObjectCommand({ Bucket: new URL(url).host, Key, Body: readFileSync(path) }),
        );
      });
      await timeAll(home, '');
      await proveSound(restic.settings(home));
      await timeAll(farHome, FAR, { ...env, BKP_REPO: `${url}/${snapshots}` });
    }
  });
  table.print();
}

async function writeHistory(folder: string, password: string, snapshots: number) {
  const repository = await initRepository(new FolderStorage(folder), password);
  await mapInGroup([...Array(AT_ONCE).keys()], AT_ONCE, async (first) => {
    const forge = new Forge(repository);
    for (let day = first; day < snapshots; day += AT_ONCE)
      await forge.storeSnapshot(forge.treeOf(new Map([['home/diary', Buffer.from(`Day ${day}`)]])));
  });
}
