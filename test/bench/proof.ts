import { restic } from './contenders.js';
import { run, type Settings } from './measure.js';

// A fast wrong answer counts for nothing. Each of these throws.

export async function proveSame(source: string, restored: string) {
  await run(['diff', '--recursive', '--no-dereference', '--brief', source, restored]);
}

export async function proveSound(resticSettings: Settings) {
  await run([...restic.program, '--no-cache', '--no-lock', 'check', '--read-data'], resticSettings);
}

/** Has GNU tar compare the archive that `command` prints with `folder`, which spares unpacking it. */
export async function proveArchive(command: string[], settings: Settings, folder: string, files: number) {
  const script =
    'set -o pipefail; "$@" | tar --compare --verbose --verbose --exclude=.data-backup.json --exclude=backup.json -C "$0" | grep -c ^-';
  const found = Number((await run(['bash', '-c', script, folder, ...command], settings)).stdout);
  if (found !== files) throw new Error(`The archive of ${folder} has ${found} of its ${files} files.`);
}
