#!/usr/bin/env node
import { Command } from 'commander';
import { BkpError, hasCode } from '../shared/coded-error.js';
import { VERSION } from '../shared/version.js';
import { addAccessCommands } from './cli/access.js';
import { addCustomerCommands } from './cli/customers.js';
import { addDailyCommands } from './cli/daily.js';
import { addDeviceCommands } from './cli/devices.js';
import { addPeopleCommands } from './cli/people.js';
import { addRecoveryCommands } from './cli/recovery.js';
import { addTransferCommands } from './cli/transfer.js';
import { addVerifyCommand } from './cli/verify.js';
import { describeSettings, readSettings } from './settings.js';

const program = new Command('bkp-coordinator')
  .description('Schedules, commits and restores the backups of a fleet of devices.')
  .version(VERSION)
  .showHelpAfterError('(--help shows the usage)')
  .addHelpText(
    'after',
    `
The commands that use the admin API need no settings on the coordinator's own machine. Elsewhere, set:
  BKP_URL    the coordinator, such as https://backup.example.com
  BKP_TOKEN  an API token; or BKP_TOKEN_FILE`,
  );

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

addRecoveryCommands(program);
addDailyCommands(program);
addVerifyCommand(program);
addCustomerCommands(program);
addDeviceCommands(program);
addTransferCommands(program);
addPeopleCommands(program);
addAccessCommands(program);

// A reader that has seen enough, such as `head`, is no failure.
process.stdout.on('error', (error) => {
  if (!hasCode(error, 'EPIPE')) throw error;
  process.exit();
});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof BkpError && process.argv.includes('--json')) {
    console.log(JSON.stringify({ error: { code: error.code, message: error.message } }));
  }
  console.error(error instanceof BkpError ? `bkp-coordinator: ${error.message}` : error);
  process.exit(1);
}
