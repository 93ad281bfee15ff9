import { InvalidArgumentError, Option, type Command } from 'commander';

type CommandModule = { run: (...args: never[]) => Promise<void> };

const SNAPSHOT = 'the start of a snapshot’s id, or "latest"';
const PATTERN_HELP = `
Patterns are restic's: "*", "?" and "[a-z]" match within a name, and "**" across folders.
One that starts with "/" is anchored at the root; any other matches at any depth.`;

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function addLimitFlags(command: Command): Command {
  return command
    .option('--limit-upload <rate>', 'send no faster than this: 500k, 2MB/s, 10Mbit; a plain number is KiB/s')
    .option('--limit-download <rate>', 'the same, for receiving');
}

function count(value: string): number {
  if (!/^\d{1,9}$/.test(value)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(value);
}

/** The commands that work on a repository. Each one's code is loaded only when it runs. */
export function registerRepositoryCommands(program: Command): void {
  function add(
    name: string,
    summary: string,
    load: () => Promise<CommandModule>,
    { json = true } = {},
  ): Command {
    const command = program
      .command(name)
      .description(summary)
      .addOption(
        new Option('-r, --repo <location>', 'the repository: a folder, or s3://bucket/prefix').env(
          'BKP_REPO',
        ),
      )
      .action(async (...args: unknown[]) => (await load()).run(...(args as never[])));
    addLimitFlags(command);
    return json ? command.option('--json', 'print the result as one JSON document') : command;
  }

  add('init', 'create a repository', () => import('./init.js'));

  add('backup', 'save files and folders as a new snapshot', () => import('./backup.js'))
    .argument('[paths...]', 'what to save')
    .option(
      '-e, --exclude <pattern>',
      'leave out what matches; "!pattern" takes it back in (repeatable)',
      collect,
    )
    .option('--exclude-file <file>', 'read exclude patterns from a file, one a line (repeatable)', collect)
    .option('--exclude-caches', 'leave out the contents of folders marked with CACHEDIR.TAG')
    .option('-x, --one-file-system', 'do not enter other file systems')
    .option('--allow-empty', 'accept a folder that had files last time and has none now')
    .option('--tag <tags>', 'tag the snapshot; commas separate tags (repeatable)', collect)
    .option('--host <name>', 'the host name to record, in place of this machine’s')
    .option('--stdin', 'save standard input as a file')
    .addOption(
      new Option('--stdin-filename <name>', 'that file’s name').default('stdin').implies({ stdin: true }),
    )
    .addHelpText(
      'after',
      `${PATTERN_HELP}\n\nExample:\n  bkp backup /home /etc --exclude '*.iso' --exclude '/home/*/.cache'`,
    );

  add('snapshots', 'list the snapshots, oldest first', () => import('./snapshots.js'));

  add('ls', 'list a snapshot’s files', () => import('./ls.js'))
    .argument('<snapshot>', SNAPSHOT)
    .argument('[path]', 'list only this folder, in place of the whole snapshot')
    .option('-R, --recursive', 'also list what is below the folder');

  add('find', 'search all snapshots for files by name', () => import('./find.js'))
    .argument('<pattern>', 'a name, a path or a pattern')
    .option('-s, --snapshot <snapshot>', 'search only this one')
    .addHelpText('after', `${PATTERN_HELP}\n\nExample:\n  bkp find 'taxes/**/*.pdf'`);

  add('diff', 'show what changed between two snapshots', () => import('./diff.js'))
    .argument('<from>', SNAPSHOT)
    .argument('<to>', SNAPSHOT)
    .option('--metadata', 'also show changes of mode, owner, time and attributes')
    .addHelpText('after', '\nMarks: + added, - removed, M modified, T another type, U metadata only.');

  add('dump', 'write a file to standard output, or a folder as a tar archive', () => import('./dump.js'), {
    json: false,
  })
    .argument('<snapshot>', SNAPSHOT)
    .argument('<path>', 'its path in the snapshot');

  add('restore', 'bring a snapshot’s files back', () => import('./restore.js'))
    .argument('<snapshot>', SNAPSHOT)
    .requiredOption('-t, --target <folder>', 'where to restore: /a/b lands at <folder>/a/b')
    .option('-i, --include <pattern>', 'restore only what matches (repeatable)', collect)
    .option('--overwrite', 'replace files in the target that differ')
    .addHelpText(
      'after',
      `${PATTERN_HELP}\n\nExample:\n  bkp restore latest --target /tmp/back --include /home/me/taxes`,
    );

  add('check', 'prove that the snapshots can be restored', () => import('./check.js')).option(
    '--read-data',
    'also read and verify every byte in storage',
  );

  add('forget', 'remove snapshots, by name or by retention rules', () => import('./forget.js'))
    .argument('[snapshots...]', SNAPSHOT)
    .option('--keep-last <n>', 'keep the newest n', count)
    .option('--keep-daily <n>', 'keep the newest of each of the last n days that have a backup', count)
    .option('--keep-weekly <n>', 'the same, for weeks', count)
    .option('--keep-monthly <n>', 'the same, for months', count)
    .option('--keep-yearly <n>', 'the same, for years', count)
    .option('--even-newest', 'allow naming a source’s newest complete snapshot')
    .option('--prune', 'then free the space, as "bkp prune" does')
    .option('-n, --dry-run', 'only show what would go, and why the rest stays')
    .addHelpText(
      'after',
      '\nRules apply to each host and set of paths by itself, in UTC. What any rule keeps stays.',
    );

  add('prune', 'free the space that no snapshot needs', () => import('./prune.js')).option(
    '-n, --dry-run',
    'only show what it would free',
  );
}
