import { mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tool } from '../harness/programs.js';
import { bkp } from './contenders.js';
import { filesIn } from './data.js';
import { inTurn, measure } from './measure.js';
import { proveArchive } from './proof.js';
import type { Row } from './results.js';
import type { Trial } from './trial.js';

type Packer = (data: string, target: string) => string[];

/** The same work as bkp's: write, fsync, and read back. */
function tarWith(compressor: string): Packer {
  const script = 'tar -I "$0" -cf "$2/a.tar.gz" -C "$1" . && sync "$2/a.tar.gz" && "$0" -t "$2/a.tar.gz"';
  return (data, target) => ['sh', '-c', script, compressor, data, target];
}

const PACKERS: Record<string, Packer> = {
  bkp(data, target) {
    // Like tar, it is to leave nothing out.
    writeFileSync(`${target}.json`, JSON.stringify({ data, target, exclude: [], symlinks: 'keep' }));
    return [...bkp.program, 'data-folder', 'run', '--config', `${target}.json`];
  },
  gzip: tarWith('gzip'),
  pigz: tarWith(tool('pigz')),
};

const ROWS: Row[] = [
  { name: 'Tarball, against `tar` with gzip', target: 2.5, peers: ['gzip'] },
  { name: 'Tarball, against `tar` with pigz', target: 1.2, peers: ['pigz'] },
];

/** Times `bkp data-folder run` beside tar. */
export async function benchTarball({ source, scratch, rounds, results }: Trial) {
  const files = filesIn(source);
  for (let round = 0; round < rounds; round++) {
    for (const [name, pack] of inTurn(Object.entries(PACKERS), round)) {
      // It takes longer than the other two together, and on one core its time varies least.
      if (name === 'gzip' && round > 0) continue;
      const target = mkdtempSync(join(scratch, 'tarball-'));
      const measured = await measure(pack(source, target), {}, { warm: [source] });
      const archive = join(target, readdirSync(target)[0]);
      for (const row of ROWS) results.add(row, name, { ...measured, storedBytes: statSync(archive).size });
      if (name !== 'bkp') continue;
      await proveArchive([tool('pigz'), '--decompress', '--stdout', archive], {}, source, files.length);
      // A run leaves its record in the data folder.
      rmSync(join(source, 'backup.json'));
    }
  }
}
