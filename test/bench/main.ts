import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { bkp, restic, type Contender } from './contenders.js';
import { DATA_SETS } from './data.js';
import { measure, median, type Measurement } from './measure.js';
import { benchTarball } from './tarball.js';

// npm run bench [-- DATA_SET… --rounds N --only repository|tarball]

const WORK: Record<string, (source: string, target: string) => string[]> = {
  'first backup': (source) => ['backup', source],
  'unchanged backup': (source) => ['backup', source],
  restore: (_, target) => ['restore', 'latest', '--target', target],
  'check --read-data': () => ['check', '--read-data'],
};

interface Round {
  work: Record<string, Measurement>;
  storedBytes: number;
  keyCost: string;
}

function runRound(contender: Contender, source: string, folder: string): Round {
  const env = { PATH: process.env.PATH, ...contender.settings(folder) };
  const [repo, target] = [join(folder, 'repo'), join(folder, 'restored')];
  measure([...contender.program, 'init'], env);
  const work = Object.entries(WORK).map(([name, words]) => [
    name,
    measure([...contender.program, ...words(source, target)], env),
  ]);

  // A fast wrong answer counts for nothing. Either of these throws.
  execFileSync('diff', ['--recursive', '--no-dereference', '--brief', source, join(target, source)]);
  if (contender === bkp) measure([...restic.program, 'check', '--read-data'], restic.settings(folder));

  const { N, r, p } = JSON.parse(
    readFileSync(join(repo, 'keys', readdirSync(join(repo, 'keys'))[0]), 'utf8'),
  );
  const storedBytes = parseInt(execFileSync('du', ['--summarize', '--bytes', repo], { encoding: 'utf8' }));
  return { work: Object.fromEntries(work), storedBytes, keyCost: `N=${N} r=${r} p=${p}` };
}

function report(dataSet: string, ours: Round[], theirs: Round[]) {
  const megabytes = (bytes: number) => `${(bytes / 1e6).toFixed(0)} MB`;
  console.log(`\n| ${dataSet} | bkp | restic | Ratio | CPU, bkp / restic | Peak memory, bkp / restic |`);
  console.log('| --- | --- | --- | --- | --- | --- |');
  for (const name of Object.keys(WORK)) {
    const [a, b] = [ours, theirs].map((rounds) => ({
      wall: median(rounds.map(({ work }) => work[name].wallSeconds)),
      cpu: median(rounds.map(({ work }) => work[name].cpuSeconds)).toFixed(1),
      peak: megabytes(Math.max(...rounds.map(({ work }) => work[name].peakBytes))),
    }));
    const times = `${a.wall.toFixed(2)} s | ${b.wall.toFixed(2)} s | ${(b.wall / a.wall).toFixed(2)}×`;
    console.log(`| ${name} | ${times} | ${a.cpu} / ${b.cpu} s | ${a.peak} / ${b.peak} |`);
  }
  const [a, b] = [ours, theirs].map((rounds) => median(rounds.map(({ storedBytes }) => storedBytes)));
  console.log(
    `\nStored: bkp ${megabytes(a)}, restic ${megabytes(b)}. scrypt: bkp ${ours[0].keyCost}, restic ${theirs[0].keyCost}.`,
  );
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: 'string', default: '3' }, only: { type: 'string' } },
});
if (![undefined, 'repository', 'tarball'].includes(values.only))
  throw new Error('--only takes repository or tarball.');
const unknown = positionals.find((name) => !(name in DATA_SETS));
if (unknown)
  throw new Error(`There is no data set "${unknown}". There are: ${Object.keys(DATA_SETS).join(', ')}.`);
console.log(
  `${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.version}, medians of ${values.rounds} rounds`,
);

for (const dataSet of positionals.length > 0 ? positionals : Object.keys(DATA_SETS)) {
  // Nothing is deleted until the end: ext4 creates files slowly where many were just removed.
  const scratch = mkdtempSync(join(tmpdir(), 'bkp-bench-'));
  try {
    const source = DATA_SETS[dataSet](join(scratch, 'data'));
    // Whoever went first would otherwise pay for bringing the data into memory.
    execFileSync('sh', ['-c', 'tar -cf - -C "$0" . | cat >/dev/null', source]);
    if (values.only !== 'repository') benchTarball(dataSet, source, scratch, Number(values.rounds));
    if (values.only === 'tarball') continue;
    const rounds = new Map<Contender, Round[]>([bkp, restic].map((contender) => [contender, []]));
    for (let round = 0; round < Number(values.rounds); round++) {
      for (const contender of round % 2 === 0 ? [restic, bkp] : [bkp, restic]) {
        rounds.get(contender)!.push(runRound(contender, source, join(scratch, `${contender.name}-${round}`)));
      }
    }
    report(dataSet, rounds.get(bkp)!, rounds.get(restic)!);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
