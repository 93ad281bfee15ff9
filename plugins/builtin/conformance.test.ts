import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'vitest';
import { assertConformance } from '../conformance/index.js';

/** A service that is one file, and is paused while another exists. */
function service(folder: string) {
  const [data, flag] = [join(folder, 'data'), join(folder, 'paused')];
  return {
    data,
    around: { before: `touch ${flag}`, after: `rm -f ${flag}` },
    hooks: {
      seed: () => writeFileSync(data, 'the ledger\n'.repeat(1000)),
      read: () => readFileSync(data, 'utf8'),
      wipe: () => writeFileSync(data, ''),
      isPaused: () => existsSync(flag),
      sabotage: () => rmSync(data),
    },
  };
}

test('files conforms', () =>
  assertConformance('files', (folder) => {
    const { data, around, hooks } = service(folder);
    return {
      ...hooks,
      config: { paths: [data], ...around },
      readRestored: (restored) => readFileSync(join(restored, data), 'utf8'),
    };
  }));

test('command conforms', () =>
  assertConformance('command', (folder) => {
    const { data, around, hooks } = service(folder);
    return {
      ...hooks,
      config: {
        command: `echo start; cat ${data} | cat`,
        restore_command: `tail -n +2 > ${data}`,
        ...around,
      },
      readRestored: (restored) => readFileSync(join(restored, 'output'), 'utf8').replace('start\n', ''),
    };
  }));
