import { mkdirSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { join } from 'node:path';
import { Argument, Command, Option } from 'commander';
import { wholeNumber } from '../harness/arguments.js';
import { makeScratchFolder, removeFolder } from '../harness/scratch.js';
import { benchConsole } from './console.js';
import { benchCommands, COMMAND_TABLES } from './commands/main.js';
import { borg, restic } from './contenders.js';
import { bytesIn, DATA_SETS, filesIn } from './data.js';
import { benchFleet } from './fleet/main.js';
import { run } from './measure.js';
import { benchManyFiles, benchMemory } from './memory.js';
import { benchRepository, REPOSITORY_ROWS } from './repository.js';
import { megabytes, Results } from './results.js';
import { benchTarball } from './tarball.js';
import { benchToFolder, benchToMinio } from './through-coordinator.js';
import type { Trial } from './trial.js';

/** Unless they are asked for by name, these run on the Linux source alone. */
const SLOW_ROWS: Record<string, (trial: Trial) => Promise<void>> = {
  folder: benchToFolder,
  minio: benchToMinio,
  tarball: benchTarball,
};

/** These make their own data. */
const SUITES: Record<string, (scratch: string) => Promise<void>> = {
  memory: benchMemory,
  fleet: (scratch) => benchFleet(scratch, { rounds }),
  console: (scratch) => benchConsole(scratch, rounds),
  commands: benchCommands,
  ...COMMAND_TABLES,
  'million-files': (scratch) => benchManyFiles(scratch, 'A million files in one folder', 1, 1_000_000),
  'five-million-files': (scratch) => benchManyFiles(scratch, 'Five million files', 10_000, 500),
};

/** What the name `engine` stands for. */
const ENGINE = [...Object.keys(DATA_SETS), 'memory'];

const program = new Command('npm run bench --')
  .description('Times bkp beside its peers, and prints Markdown tables.')
  .addArgument(
    new Argument('[names...]', 'data sets and suites')
      .choices(['engine', ...Object.keys({ ...DATA_SETS, ...SUITES })])
      .default(['engine', 'fleet', 'console']),
  )
  .addOption(
    new Option('--rows <rows...>', 'what to time on each data set').choices(
      Object.keys({ ...REPOSITORY_ROWS, ...SLOW_ROWS }),
    ),
  )
  .option('--rounds <n>', 'how many runs each median is taken of', wholeNumber, 3)
  .option('--profile', 'also show where bkp’s time goes, with perf')
  .parse();
const { rows, rounds, profile } = program.opts<{ rows?: string[]; rounds: number; profile?: true }>();

async function benchDataSet(name: string, scratch: string) {
  const { title, heldOut, make } = DATA_SETS[name];
  const source = join(scratch, 'data');
  mkdirSync(source);
  make(source);
  const trial = {
    source,
    files: filesIn(source),
    scratch,
    rounds,
    profiled: !!profile,
    results: new Results(),
  };

  const chosen = Object.entries(REPOSITORY_ROWS).flatMap(([key, row]) =>
    (rows?.includes(key) ?? true) ? [row] : [],
  );
  const keys = chosen.length > 0 ? await benchRepository(trial, chosen) : '';
  console.log(`\n### ${title}${heldOut ? ' (held out)' : ''}\n`);
  console.log(
    `Files: ${trial.files.length.toLocaleString('en')}, ${megabytes(bytesIn(trial.files))}. ${keys}`,
  );
  trial.results.print();

  // Each is printed at once, so that a failure in the next costs no figures.
  for (const [key, bench] of Object.entries(SLOW_ROWS)) {
    if (!(rows?.includes(key) ?? name === 'linux')) continue;
    const results = new Results();
    await bench({ ...trial, results });
    results.print();
  }
}

const versions = await Promise.all([
  run([...restic.program, 'version']),
  run([...borg.program, '--version']),
]);
const peers = versions.map(({ stdout }) => /^\S+ \S+/.exec(stdout)![0]).join(', ');
console.log(
  `${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.version}, ${peers}. Medians of ${rounds}.`,
);

const names = (program.processedArgs[0] as string[]).flatMap((name) => (name === 'engine' ? ENGINE : name));
for (const name of names) {
  const [scratch, start] = [makeScratchFolder(), performance.now()];
  try {
    await (name in SUITES ? SUITES[name](scratch) : benchDataSet(name, scratch));
  } catch (error) {
    // The other tables are still worth their time.
    console.error(error);
    process.exitCode = 1;
  } finally {
    removeFolder(scratch);
  }
  console.error(`\n${name} took ${Math.round((performance.now() - start) / 1000)} s.`);
}
