import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import type * as Kit from '../../plugins/conformance/index.js';
import { FAULTY } from './faulty.js';

// The built kit, by its public name, so that Node itself loads the plugin.
const { checkConformance } = createRequire(import.meta.url)('bkp/conformance') as typeof Kit;

function check(fault: string, only?: RegExp) {
  const setUp = (folder: string) => {
    const [data, flag] = [join(folder, 'data'), join(folder, 'paused')];
    return {
      config: { folder, fault },
      seed: () => writeFileSync(data, 'the ledger'),
      read: () => readFileSync(data, 'utf8'),
      readRestored: (restored: string) => readFileSync(join(restored, 'data'), 'utf8'),
      wipe: () => writeFileSync(data, ''),
      isPaused: () => existsSync(flag),
      setPaused: (paused: boolean) => (paused ? writeFileSync(flag, '') : rmSync(flag)),
      sabotage: () => rmSync(data),
    };
  };
  return checkConformance(pathToFileURL(join(FAULTY, 'index.js')), setUp, { only });
}

test('the kit passes a plugin that is right', async () => {
  const results = await check('none');
  expect(results.length).toBeGreaterThan(20);
  expect(results.filter(({ failure }) => failure !== null)).toEqual([]);
});

test.concurrent.each([
  ['drops data', /restores to files/, /restore holds 'he ledger'/],
  ['does not pause', /paused during archive/, /was running/],
  ['resumes only after success', /a failure as archive begins/, /left paused/],
  ['resumes only after success', /a cancel in the middle of pause/, /left paused/],
  ['ignores a cancel', /a cancel as archive begins/, /went on/],
  ['remembers in memory', /crash while paused/, /left paused/],
  ['journals late', /before it is journalled/, /left paused/],
  ['cannot resume twice', /resuming twice/, /ENOENT/],
  ['takes over a pause', /a person paused/, /resumed it/],
  ['swallows a failed dump', /broken service/, /reported success/],
  ['swallows a failed restore', /cannot be read to its end/, /reported success/],
  ['always overwrites', /unless it may overwrite/, /reported success/],
])('the kit fails a plugin that %s, at %s', async (fault, name, cause) => {
  const results = await check(fault, name);
  expect(results.find((result) => name.test(result.name))?.failure).toMatch(cause);
});
