import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { dirname } from 'node:path';
import { text } from 'node:stream/consumers';
import { InvalidArgumentError, type Command } from 'commander';
import { z } from 'zod';
import { hasCode } from '../../shared/coded-error.js';
import { MasterKey } from '../keys/master-key.js';
import { possessionProof } from '../keys/saved.js';
import { readSecretFile } from '../keys/secret-file.js';
import type { RecoveryStatus } from '../recovery/status.js';
import { describeSettings, readSettings } from '../settings.js';
import { whereaboutsFile } from '../whereabouts.js';
import { cliErrors } from './errors.js';
import { apiCommand, warn, type Session } from './session.js';
import { minuteOf } from './table.js';

export function addRecoveryCommands(program: Command): void {
  program
    .command('recover')
    .summary('rebuild a lost coordinator from the storage and the master key')
    .description(
      'Rebuild an empty database from the storage and the master key, and hold all deletion. ' +
        'It takes the same settings as "serve", which is to be started afterwards.',
    )
    .option(
      '--before <time>',
      'start from a copy made before this time, such as 2027-01-31T08:00:00Z',
      parseTime,
    )
    .option('--json', 'print one JSON document')
    .addHelpText(
      'after',
      () => `\nSettings, from the environment, with their defaults:\n${describeSettings()}`,
    )
    .action(async (options: { before?: Date; json?: boolean }) => {
      const settings = readSettings(process.env);
      await (await import('../recovery/command.js')).runRecover(settings, options);
    });

  const recovery = program.command('recovery').description('be ready for the loss of the coordinator');
  apiCommand(recovery, 'status', "show the database's newest copy, and whether the key is saved", (session) =>
    show(session, 'GET', ''),
  );
  apiCommand(recovery, 'copy', 'copy the database to storage now', (session) =>
    show(session, 'POST', '/copy'),
  );
  apiCommand(
    recovery,
    'confirm-key [file]',
    'prove that you saved the master key: name your copy, or paste it',
    async (session, _, file: string | undefined) =>
      show(session, 'POST', '/confirm-key', { proof: possessionProof(new MasterKey(await savedKey(file))) }),
  );
  apiCommand(recovery, 'release', 'allow deletion again after a recovery', (session) =>
    show(session, 'POST', '/release'),
  );
}

/** None for a token that is confined to one customer. */
export function recoveryWarnings({ api }: Session): Promise<string[]> {
  return api.call<RecoveryStatus>('GET', '/api/recovery').then(
    ({ warnings }) => warnings,
    (error: unknown) => {
      if (!hasCode(error, 'platform_only')) throw error;
      return [];
    },
  );
}

async function show(session: Session, method: string, action: string, body?: object): Promise<void> {
  const status = await session.api.call<RecoveryStatus>(method, `/api/recovery${action}`, body);
  const { master_key_saved_at: savedAt, copied_at: copiedAt, deletion_hold: hold } = status;
  session.print(status, [
    `Master key:  ${savedAt ? `saved, as proven at ${minuteOf(savedAt)}` : 'not known to be saved'}`,
    `Database:    ${copiedAt ? `copied to storage at ${minuteOf(copiedAt)}` : 'not yet copied to storage'}`,
    `Deletion:    ${hold ? `on hold since ${minuteOf(hold.since)}` : 'allowed'}`,
  ]);
  status.warnings.forEach((warning) => warn(warning));
}

async function savedKey(file: string | undefined): Promise<string> {
  if (file === undefined) {
    if (!process.stdin.isTTY) return text(process.stdin);
    const { default: password } = await import('@inquirer/password');
    return password({ message: 'Paste the master key from where you saved it' }, { output: process.stderr });
  }
  const key = await readSecretFile(file);
  if (key === undefined) throw cliErrors.file_unusable(file, 'there is no such file');
  // A pipe has no real path, and is in no folder.
  const folder = dirname(await realpath(file).catch(() => file));
  if (existsSync(whereaboutsFile(folder).path)) {
    throw cliErrors.file_unusable(file, "it is in the coordinator's state folder, and would be lost with it");
  }
  return key;
}

function parseTime(typed: string): Date {
  if (z.union([z.iso.date(), z.iso.datetime({ offset: true })]).safeParse(typed).success)
    return new Date(typed);
  throw new InvalidArgumentError('Give a date, or a time with its zone, in ISO 8601.');
}
