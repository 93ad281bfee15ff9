import { randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  databaseTool,
  startMongod,
  startMysql,
  startPostgres,
  succeed,
} from '../../harness/database-servers.js';
import { bkp } from '../contenders.js';
import { writeNoise } from '../data.js';
import { run } from '../measure.js';
import { Growth } from './growth.js';

const ROW_BYTES = 1000;

/** Each built-in plugin through `bkp plugin`, with the real database and its own tools. */
export async function benchPlugins(scratch: string) {
  const table = new Growth('Plugins', 5, 'MB');

  /** `fill` gives the source so many rows, and returns its settings. */
  async function bench(plugin: string, fill: (rows: number, folder: string) => object, restores = true) {
    for (const megabytes of table.sizes) {
      const home = mkdtempSync(join(scratch, `${plugin}-`));
      const [folder, config] = [join(home, 'data'), join(home, 'config.json')];
      mkdirSync(folder);
      writeFileSync(config, JSON.stringify(await fill((megabytes * 1e6) / ROW_BYTES, folder)));
      await run([...bkp.program, ...bkp.init], bkp.settings(home));
      const time = table.commandsWith(bkp.settings(home), { warm: [home] });
      await time(`plugin run ${plugin}`, '--config', config);
      if (restores) await time(`plugin restore ${plugin}`, 'latest', '--overwrite', '--config', config);
    }
  }

  const noiseIn = (folder: string, rows: number) => writeNoise(join(folder, 'noise'), rows * ROW_BYTES);
  await bench('files', (rows, folder) => (noiseIn(folder, rows), { paths: [folder] }), false);
  await bench('command', (rows, folder) => {
    noiseIn(folder, rows);
    return { command: `cat ${folder}/noise`, restore_command: `cmp - ${folder}/noise` };
  });
  await bench(
    'data-folder',
    (rows, data) => {
      noiseIn(data, rows);
      return { data, target: mkdtempSync(join(scratch, 'target-')) };
    },
    false,
  );
  await bench('sqlite', async (rows, folder) => {
    const [path, program] = [join(folder, 'shop.db'), databaseTool('sqlite3')];
    const sql = `CREATE TABLE orders AS SELECT hex(randomblob(500)) FROM generate_series(1, ${rows})`;
    await succeed([program, path, sql]);
    return { path, program };
  });

  const postgres = await startPostgres();
  await bench('postgres', async (rows) => {
    await postgres.sql(`DROP DATABASE IF EXISTS shop; CREATE DATABASE shop; \\connect shop
      CREATE TABLE orders AS SELECT repeat(md5(n::text), 31) FROM generate_series(1, ${rows}) n;`);
    return { ...postgres.config, databases: ['shop'] };
  }).finally(postgres.stop);

  const mysql = await startMysql('MariaDB');
  await bench('mysql', async (rows) => {
    await mysql.sql(`DROP DATABASE IF EXISTS shop; CREATE DATABASE shop; USE shop;
      CREATE TABLE orders AS SELECT repeat(md5(seq), 31) AS words FROM seq_1_to_${rows};`);
    return { ...mysql.config, databases: ['shop'] };
  }).finally(mysql.stop);

  const mongod = await startMongod('replica set');
  await bench('mongodb', async (rows) => {
    const shop = mongod.client.db('shop');
    await shop.dropDatabase();
    const orders = Array.from({ length: rows }, () => ({ words: randomBytes(500).toString('hex') }));
    await shop.collection('orders').insertMany(orders);
    return mongod.config;
  }).finally(mongod.stop);
  table.print();
}
