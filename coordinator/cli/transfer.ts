import { open, readFile, rm } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import type { Command } from 'commander';
import { messageOf } from '../../shared/coded-error.js';
import type { ImportView } from '../api/routes/transfer.js';
import { csvRows } from '../../shared/csv.js';
import { cliErrors } from './errors.js';
import { apiCommand, warn, type Session } from './session.js';

interface ImportOptions {
  format?: string;
  encoding?: string;
  createCustomers?: boolean;
  enroll?: string;
}

export function addTransferCommands(program: Command): void {
  apiCommand(
    program,
    'import <file>',
    'add and update devices from a CSV or JSON file, or - for standard input',
    importDevices,
  )
    .addOption(
      program
        .createOption('--format <format>', "by default as the file's name ends")
        .choices(['csv', 'json']),
    )
    .option('--encoding <name>', 'for a file that is not Unicode, such as windows-1252')
    .option('--create-customers', 'add the customers that the file names and bkp lacks')
    .option(
      '--enroll <file>',
      'write enrolment tokens to this new CSV file, for the devices that have no agent',
    );

  apiCommand(
    program,
    'export',
    'print devices as CSV or JSON, to import again',
    async (session, { json }: { json?: boolean }) => {
      const { body } = await session.api.send(
        'GET',
        session.route('devices/export', { format: json ? 'json' : 'csv' }),
      );
      await pipeline(body ?? [], process.stdout);
    },
  );
}

async function importDevices(session: Session, options: ImportOptions, path: string): Promise<void> {
  const { format = /\.json$/i.test(path) ? 'json' : 'csv', encoding, createCustomers, enroll } = options;
  const bytes = await (path === '-' ? buffer(process.stdin) : readFile(path)).catch(explain(path));
  // Made first, so that tokens are not issued only to be lost.
  const tokenFile = enroll === undefined ? undefined : await open(enroll, 'wx', 0o600).catch(explain(enroll));

  const route = session.route('devices/import', {
    encoding,
    create_customers: createCustomers,
    enroll: !!tokenFile,
  });
  const file = new Blob([bytes], { type: format === 'json' ? 'application/json' : 'text/csv' });
  const { enrollments = [], ...result } = await session.api
    .call<ImportView>('POST', route, file)
    .catch(async (error: unknown) => {
      await tokenFile?.close();
      if (enroll !== undefined) await rm(enroll);
      throw error;
    });
  if (tokenFile) {
    const customerName = await session.customerNames();
    const rows = enrollments.map((one) => [
      customerName(one.tenant) ?? one.tenant,
      one.name,
      one.token,
      one.expires_at,
    ]);
    await tokenFile.writeFile(csvRows([['customer', 'name', 'token', 'expires_at'], ...rows]));
    await tokenFile.close();
  }

  const { created, updated, errors, ignored_columns } = result;
  if (ignored_columns.length > 0) warn(`These columns were ignored: ${ignored_columns.join(', ')}`);
  for (const { row, name, reason } of errors) warn(`row ${row} (${name}): ${reason}`);
  session.print(result, [
    `${created.length} added, ${updated.length} updated, ${errors.length} with errors.`,
    ...(tokenFile ? [`Enrolment tokens in ${enroll}: ${enrollments.length}.`] : []),
  ]);
  if (errors.length > 0) process.exitCode = 1;
}

function explain(path: string): (error: unknown) => never {
  return (error) => {
    throw cliErrors.file_unusable(path, messageOf(error));
  };
}
