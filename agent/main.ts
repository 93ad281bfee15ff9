#!/usr/bin/env node
import { Command } from 'commander';
import { VERSION } from '../shared/version.js';
import { reportFailure } from './cli/output.js';
import { registerRepositoryCommands } from './cli/repository-commands.js';
import { registerAgentCommands } from './commands.js';

const program = new Command('bkp')
  .description('Deduplicated, encrypted backups in restic’s format, on their own or under a coordinator.')
  .version(VERSION)
  .showHelpAfterError('(--help shows the usage)')
  .addHelpText(
    'after',
    `
Settings:
  BKP_REPO           the repository, where --repo is not given
  BKP_PASSWORD       its password; or BKP_PASSWORD_FILE; otherwise you are asked
  BKP_CACHE_DIR      where a remote repository's indexes and trees are cached
  BKP_AGENT_DIR      the agent's state; once enrolled, reading needs no --repo
  BKP_THREADS        how many worker threads to use

Exit status: 0 on success, 1 on failure, 3 when a snapshot was saved but is incomplete.`,
  );

registerRepositoryCommands(program);
registerAgentCommands(program);

let json = false;
program.hook('preAction', (_, command) => void (json = command.opts().json === true));
await program.parseAsync().catch((error: unknown) => reportFailure(error, json));
