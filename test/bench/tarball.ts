import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BKP, tool } from '../harness/programs.js';
import { measure, median, type Measurement } from './measure.js';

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
    return [process.execPath, BKP, 'data-folder', 'run', '--config', `${target}.json`];
  },
  'tar with gzip': tarWith('gzip'),
  'tar with pigz': tarWith(tool('pigz')),
};

/** Times `bkp data-folder run` beside tar, and prints the table. */
export function benchTarball(dataSet: string, source: string, scratch: string, rounds: number) {
  // A run writes backup.json in its data folder, so it gets a twin made of hard links.
  const data = join(scratch, 'tarball-data');
  execFileSync('cp', ['--archive', '--link', source, data]);
  const names = Object.keys(PACKERS);
  const runs: (Measurement & { name: string; bytes: number })[] = [];
  for (let round = 0; round < rounds; round++) {
    for (const name of round % 2 === 0 ? names : names.toReversed()) {
      const target = join(scratch, `tarball-${runs.length}`);
      mkdirSync(target);
      const measured = measure(PACKERS[name](data, target), { PATH: process.env.PATH });
      const archive = join(target, readdirSync(target)[0]);
      runs.push({ ...measured, name, bytes: statSync(archive).size });
      if (name === 'bkp') compare(archive, source, join(scratch, `tarball-unpacked-${round}`));
      rmSync(archive);
    }
  }

  const medianOf = (name: string, figure: keyof Measurement | 'bytes') =>
    median(runs.filter((run) => run.name === name).map((run) => run[figure]));
  console.log(`\n| Tarball of ${dataSet} | Wall time | bkp is faster by | CPU | Peak memory | Size |`);
  console.log('| --- | --- | --- | --- | --- | --- |');
  for (const name of names) {
    const cells = [
      `${medianOf(name, 'wallSeconds').toFixed(2)} s`,
      `${(medianOf(name, 'wallSeconds') / medianOf('bkp', 'wallSeconds')).toFixed(2)}×`,
      `${medianOf(name, 'cpuSeconds').toFixed(1)} s`,
      `${(medianOf(name, 'peakBytes') / 1e6).toFixed(0)} MB`,
      `${(medianOf(name, 'bytes') / 1e6).toFixed(1)} MB`,
    ];
    console.log(`| ${name} | ${cells.join(' | ')} |`);
  }
}

/** A fast wrong answer counts for nothing. This throws unless GNU tar gives the source back. */
function compare(archive: string, source: string, folder: string) {
  mkdirSync(folder);
  execFileSync('tar', ['-xzf', archive, '-C', folder]);
  for (const own of ['backup.json', '.data-backup.json']) rmSync(join(folder, own));
  execFileSync('diff', ['--recursive', '--no-dereference', '--brief', source, folder]);
}
