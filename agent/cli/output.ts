import { once } from 'node:events';
import { BkpError, hasCode, messageOf } from '../../shared/coded-error.js';
import { printable } from '../../shared/filesystem/byte-path.js';

export const EXIT_FAILURE = 1;
export const EXIT_INCOMPLETE = 3;

const FLUSH_LENGTH = 64 * 1024;

/** With `--json`, standard output holds one document. Once that has begun, errors go to standard error alone. */
let documentBegun = false;
let outputClosed = false;

// A reader that has seen enough, such as `head`, is no failure. The command still has a lock to release.
process.stdout.on('error', (error) => {
  outputClosed = true;
  if (!hasCode(error, 'EPIPE')) reportFailure(error, false);
});

export function printJson(document: unknown): void {
  documentBegun = true;
  process.stdout.write(`${JSON.stringify(document, null, 2)}\n`);
}

export function printLines(...lines: string[]): void {
  process.stdout.write(lines.map((line) => `${printable(line)}\n`).join(''));
}

export function printProblems(label: 'error' | 'warning' | 'note', lines: string[]): void {
  for (const line of lines) process.stderr.write(`${label}: ${printable(line)}\n`);
}

export function reportFailure(error: unknown, json: boolean): void {
  const message = messageOf(error);
  printProblems('error', message.split('\n'));
  if (json && !documentBegun)
    printJson({ error: { code: error instanceof BkpError ? error.code : 'unexpected', message } });
  process.exitCode = EXIT_FAILURE;
}

/** Writes no faster than the reader reads. Returns false once there is no reader. */
export async function writeOut(data: string | Uint8Array): Promise<boolean> {
  if (!outputClosed && !process.stdout.write(data))
    await once(process.stdout, 'drain').catch(() => undefined);
  return !outputClosed;
}

export interface ListFormat<Item> {
  json(item: Item): unknown;
  line(item: Item): string;
}

/** Prints a list of any length as it is produced: as lines, or as one JSON array. Returns its length. */
export async function printList<Item>(
  items: AsyncIterable<Item> | Iterable<Item>,
  format: ListFormat<Item>,
  json = false,
): Promise<number> {
  let count = 0;
  let pending = '';
  try {
    for await (const item of items) {
      documentBegun = true;
      pending += json
        ? `${count === 0 ? '[' : ','}\n${JSON.stringify(format.json(item))}`
        : `${printable(format.line(item))}\n`;
      count++;
      if (pending.length < FLUSH_LENGTH) continue;
      if (!(await writeOut(pending))) break;
      pending = '';
    }
    if (json && count === 0) pending = '[]\n';
  } finally {
    await writeOut(json && count > 0 ? `${pending}\n]\n` : pending);
  }
  return count;
}
