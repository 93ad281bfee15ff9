import type { Command } from 'commander';

export interface Flags {
  config?: string;
  json?: boolean;
  into?: string;
}

const CONFIG_HELP = `
The configuration is a JSON file, and every key is optional: "data" falls back to DATA, and "target"
to BACKUP. The target must exist already. docs/data-folder.md lists the keys.`;

const ARCHIVE = 'a .tar.gz file, the name of one in the target, or "latest"';

/** The backup of an application's data folder, with no coordinator. Its code is loaded only when it runs. */
export function registerDataFolderCommands(program: Command): void {
  const group = program
    .command('data-folder')
    .description('back up a running application’s data folder as a plain .tar.gz')
    .addHelpText('after', `${CONFIG_HELP}\n\nExample:\n  DATA=/srv/app BACKUP=/mnt/nas bkp data-folder run`);

  function add(name: string, summary: string, help: string, { json = true } = {}): Command {
    const command = group
      .command(name)
      .description(summary)
      .option('-c, --config <file>', 'the configuration')
      .addHelpText('after', `${help}\n${CONFIG_HELP}`);
    return json ? command.option('--json', 'print the result as one JSON document') : command;
  }

  add(
    'run',
    'make one backup now',
    '\nIt pauses the worker’s queue, writes and verifies an archive, resumes the queue, and deletes old archives.',
  ).action(async (flags: Flags) => (await import('./run.js')).run(flags));

  add(
    'serve',
    'back up daily, and serve the Backups page and its API',
    `
Settings:
  BKP_ADMIN_TOKEN    what admins sign in with; required
  BKP_HTTP_PORT      8430
  BKP_HTTP_HOST      127.0.0.1
  TZ                 the zone of the daily time`,
    { json: false },
  ).action(async (flags: Flags) => (await import('./serve.js')).serve(flags));

  add(
    'restore',
    'replace the data folder with an archive’s content',
    `
Stop the application and its worker first. The present data is moved to <data>.before-restore, or to
.before-restore inside a data folder that is a mount point, and is never deleted.
The restored folder lacks whatever changed after the backup.`,
  )
    .argument('<archive>', ARCHIVE)
    .action(async (archive: string, flags: Flags) =>
      (await import('./restore.js')).runRestore(archive, flags),
    );

  add(
    'restore-test',
    'prove that an archive restores, without touching live data',
    '\nWith "restore_test" in the configuration, it also starts the application on the copy and checks its health.',
  )
    .argument('<archive>', ARCHIVE)
    .option(
      '--into <folder>',
      'unpack into this new or empty folder and keep it, in place of a temporary one',
    )
    .action(async (archive: string, flags: Flags) =>
      (await import('./restore.js')).runRestoreTest(archive, flags),
    );
}
