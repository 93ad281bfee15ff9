import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { bkp } from '../contenders.js';
import { run, type Settings } from '../measure.js';
import { proveSame } from '../proof.js';
import { FAR, withDistantMinio } from './distance.js';
import { DOCUMENTS, documentsIn, editOne } from './documents.js';
import { Growth } from './growth.js';

/** The commands that work on a snapshot's files. */
export async function benchSnapshot(scratch: string) {
  const table = new Growth('A large snapshot', DOCUMENTS, 'files');

  async function lifeOf(source: string, where: string, storage: Settings = {}) {
    const home = mkdtempSync(join(scratch, 'home-'));
    const settings = { ...bkp.settings(home), ...storage };
    const untimed = async (...words: string[]) => (await run([...bkp.program, ...words], settings)).stdout;
    const time = table.commandsWith(settings, { warm: [home] }, where);

    await untimed('init');
    await table.commandsWith(settings, { warm: [source] }, where)('backup', source);
    const edited = editOne(source);
    await untimed('backup', source);
    const [first] = JSON.parse(await untimed('snapshots', '--json')) as { id: string }[];
    await time('ls latest');
    await time('find', '*777.txt');
    await time('diff', first.id, 'latest');
    await time('dump latest /');
    await time('check');
    await time('check --read-data');
    await time('forget --keep-last 1');
    await time('prune');
    const [one, all] = ['one-', 'all-'].map((name) => mkdtempSync(join(scratch, name)));
    await time('restore latest --include', edited, '--target', one);
    await time('restore latest', '--target', all);
    await proveSame(source, join(all, source));
  }

  async function asDataFolder(data: string) {
    const home = mkdtempSync(join(scratch, 'home-'));
    const [config, target, restored] = ['config.json', 'target', 'data'].map((name) => join(home, name));
    mkdirSync(target);
    const time = table.commandsWith({}, { warm: [data, target] });
    writeFileSync(config, JSON.stringify({ data, target }));
    await time('data-folder run', '--config', config);
    // A run leaves its record in the data folder.
    rmSync(join(data, 'backup.json'));
    await time('data-folder restore-test latest', '--config', config, '--into', join(home, 'trial'));
    writeFileSync(config, JSON.stringify({ data: restored, target }));
    await time('data-folder restore latest', '--config', config);
    await proveSame(join(data, '0'), join(restored, '0'));
  }

  await withDistantMinio(async ({ env, url }) => {
    for (const files of table.sizes) {
      const source = documentsIn(scratch, files);
      await lifeOf(source, '');
      await asDataFolder(source);
      await lifeOf(source, FAR, { ...env, BKP_REPO: `${url}/${files}` });
    }
  });
  table.print();
}
