import { execFileSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { HOUR } from '../../shared/clock.js';
import { folderWith } from '../../test/harness/device.js';
import { scratchFolder } from '../../test/harness/scratch.js';
import { compareTrees } from './compare.js';

test('a restore that differs is caught, unless the original changed after the backup began', async () => {
  const original = folderWith({ same: 'a', altered: 'b', lost: 'c' });
  const copy = join(scratchFolder(), 'copy');
  execFileSync('cp', ['-a', original, copy]);
  writeFileSync(join(copy, 'altered'), 'x');
  rmSync(join(copy, 'lost'));
  for (const name of ['altered', '']) execFileSync('touch', ['-r', join(original, name), join(copy, name)]);

  const compare = (offset: number) =>
    compareTrees(original, copy, { leaveOut: [], since: new Date(Date.now() + offset) });
  expect((await compare(HOUR)).differing.sort()).toEqual([join(original, 'altered'), join(original, 'lost')]);
  expect(await compare(-HOUR)).toEqual({ compared: 2, changed: 2, differing: [] });
});
