#!/usr/bin/env node
import { Command } from 'commander';
import { BkpError } from '../shared/coded-error.js';
import { VERSION } from '../shared/version.js';
import { describeSettings, readSettings } from './settings.js';

const program = new Command('bkp-coordinator')
  .description('Schedules, commits and restores the backups of a fleet of devices.')
  .version(VERSION)
  .showHelpAfterError();

program
  .command('serve')
  .summary('run the coordinator')
  .description(
    'Run the coordinator until it is interrupted. With no settings it supervises a private mongod, ' +
      'keeps backups in a folder, and listens on loopback only.',
  )
  .addHelpText('after', () => `\nSettings, from the environment, with their defaults:\n${describeSettings()}`)
  .action(async () => {
    const settings = readSettings(process.env);
    await (await import('./serve.js')).serve(settings);
  });

try {
  await program.parseAsync();
} catch (error) {
  console.error(error instanceof BkpError ? `bkp-coordinator: ${error.message}` : error);
  process.exit(1);
}
