#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { VERSION } from '../shared/version.js';
import { printJson, reportFailure } from './cli/output.js';
import { registerRepositoryCommands } from './cli/repository-commands.js';
import { registerAgentCommands } from './commands.js';
import { registerDataFolderCommands } from './data-folder/commands.js';
import { registerPluginCommands } from './plugins/commands.js';

const program = new Command('bkp')
  .description('Deduplicated, encrypted backups in restic’s format, on their own or under a coordinator.')
  .version(VERSION)
  .exitOverride()
  .showHelpAfterError('(--help shows the usage)')
  .addHelpText(
    'after',
    `
Settings:
  BKP_REPO           the repository, where --repo is not given
  BKP_PASSWORD       its password; or BKP_PASSWORD_FILE; otherwise you are asked
  BKP_CACHE_DIR      where what speeds up the next run is kept; it can be deleted
  BKP_AGENT_DIR      the agent's state; once enrolled, reading needs no --repo
  BKP_THREADS        how many worker threads to use

Exit status: 0 on success, 1 on failure, 3 when a snapshot was saved but is incomplete.`,
  );

registerRepositoryCommands(program);
registerAgentCommands(program);
registerDataFolderCommands(program);
registerPluginCommands(program);

const json = process.argv.includes('--json');
await program.parseAsync().catch((error: unknown) => {
  if (!(error instanceof CommanderError)) return reportFailure(error, json);
  // Commander has already written its own message, or the help.
  process.exitCode = error.exitCode;
  if (json && error.exitCode !== 0) printJson({ error: { code: 'usage', message: error.message } });
});
