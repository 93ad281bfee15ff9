import { Option, type Command } from 'commander';
import { addLimitFlags } from '../cli/repository-commands.js';

type Action = (...args: never[]) => Promise<void> | void;

const PLUGIN = 'the name of a built-in or installed plugin, or the path of a plugin’s folder, such as "."';
const LOCAL_HELP = `
It needs no coordinator and no enrolment, and the device's policy does not limit it.
The settings are a JSON object, as in a source's "config". They come from a file because they may hold secrets.`;

/** `bkp plugin …`. Each command's code is loaded only when it runs. */
export function registerPluginCommands(program: Command): void {
  const plugin = program
    .command('plugin')
    .description('write, test, install and run source plugins')
    .addHelpText(
      'after',
      `
Plugins are installed in the agent's folder (BKP_AGENT_DIR), so run "install" as the agent's user.

Example:
  bkp plugin new notes && cd notes && bkp plugin test && bkp plugin install .`,
    );

  function add(name: string, summary: string, load: () => Promise<Action>): Command {
    return plugin
      .command(name)
      .description(summary)
      .option('--json', 'print the result as one JSON document')
      .action(async (...args: unknown[]) => (await load())(...(args as never[])));
  }

  function addLocal(name: string, summary: string, load: () => Promise<Action>): Command {
    return addLimitFlags(add(name, summary, load))
      .argument('<plugin>', PLUGIN)
      .requiredOption('-c, --config <file>', 'the source’s settings; "-" reads them from standard input')
      .option('--name <name>', 'the source’s name, which tags its snapshots (default: the plugin’s)')
      .addOption(
        new Option('-r, --repo <location>', 'the repository: a folder, or s3://bucket/prefix').env(
          'BKP_REPO',
        ),
      );
  }

  add(
    'new',
    'start a plugin: a small working package, with its tests',
    async () => (await import('./new.js')).run,
  )
    .argument('<folder>', 'where to create it; it must be absent or empty')
    .option('--name <name>', 'the plugin’s name (default: the folder’s, without "bkp-plugin-")');

  add('test', 'run a plugin through the conformance kit', async () => (await import('./test.js')).run)
    .argument('[folder]', 'the plugin’s package', '.')
    .option('--only <regexp>', 'after the round trip, run only the checks whose names match')
    .option(
      '--fixture <file>',
      'the module that sets up its service (default: conformance.js in the folder)',
    );

  addLocal(
    'run',
    'back up one source into a repository',
    async () => (await import('./run.js')).backUp,
  ).addHelpText(
    'after',
    `${LOCAL_HELP}\n\nExample:\n  echo '{"command": "crontab -l"}' | bkp plugin run command --config - --repo /mnt/backups`,
  );

  addLocal(
    'restore',
    'put a snapshot back into a live service',
    async () => (await import('./run.js')).restore,
  )
    .argument('<snapshot>', 'the start of a snapshot’s id, or "latest" for the source’s newest')
    .option('--overwrite', 'replace the data that the service holds')
    .addHelpText('after', `${LOCAL_HELP}\nTo get the data back as files, use "bkp restore".`);

  add('install', 'put a plugin on this device, or upgrade it', async () => (await import('./install.js')).run)
    .argument(
      '<package>',
      'a folder, a .tgz made by "npm pack", or npm:NAME[@VERSION] for one from your registry',
    )
    .addHelpText(
      'after',
      `
A plugin runs with all the rights of the agent. Install only what you trust.
npm is used only for npm:NAME, and for dependencies that the package does not bring along.`,
    );

  add(
    'remove',
    'take an installed plugin off this device',
    async () => (await import('./list.js')).remove,
  ).argument('<name>', 'as "bkp plugin list" shows it');

  add(
    'list',
    'list the plugins on this device; with --json, their schemas too',
    async () => (await import('./list.js')).list,
  );
}
