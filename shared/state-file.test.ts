import { lstatSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { runProgram } from '../test/harness/processes.js';
import { PROJECT } from '../test/harness/programs.js';
import { scratchFolder } from '../test/harness/scratch.js';
import { StateFile } from './state-file.js';

const schema = z.object({ version: z.literal(1), text: z.string() });

test('a disk that takes only a part of a write fails it, and the file stays as it was', async () => {
  const folder = scratchFolder();
  const file = new StateFile(join(folder, 'state.json'), schema);
  file.write({ version: 1, text: 'earlier' });
  const script = `const { StateFile } = await import('./dist/shared/state-file.js');
    new StateFile(process.argv[1]).write({ version: 1, text: 'x'.repeat(10_000) });`;
  const node = [process.execPath, '--input-type=module', '--eval', script, file.path];
  const { stderr } = await runProgram('prlimit', ['--fsize=4096', ...node], { cwd: PROJECT });
  expect(stderr).toContain('state.json cannot be written');
  expect([file.read()?.text, readdirSync(folder)]).toEqual(['earlier', ['state.json']]);
});

test('a file that is a symlink stays one', () => {
  const folder = scratchFolder();
  const [real, link] = ['real.json', 'link.json'].map((name) => new StateFile(join(folder, name), schema));
  real!.write({ version: 1, text: 'earlier' });
  symlinkSync(real!.path, link!.path);
  link!.write({ version: 1, text: 'later' });
  expect([real!.read()?.text, lstatSync(link!.path).isSymbolicLink()]).toEqual(['later', true]);
});
