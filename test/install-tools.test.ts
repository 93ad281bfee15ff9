import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { runProgram } from './harness/processes.js';
import { PROJECT } from './harness/programs.js';
import { scratchFolder } from './harness/scratch.js';

/** Like micromamba, it refuses a folder that is there already. */
const MICROMAMBA = `#!/bin/sh
[ ! -e "$4" ] || { echo "Non-conda folder exists at prefix"; exit 1; }
echo "the channel cannot be reached"; exit 1`;

test('the install script says what a machine lacks, and can be run again once that is there', async () => {
  const folder = scratchFolder();
  const bin = join(folder, 'bin');
  mkdirSync(bin);
  cpSync(join(PROJECT, 'scripts'), join(folder, 'scripts'), { recursive: true });
  const basics = execFileSync('which', ['sh', 'dirname', 'uname', 'mkdir', 'rm', 'grep', 'tail', 'id']);
  for (const path of String(basics).trim().split('\n')) symlinkSync(path, join(bin, basename(path)));
  const install = () => runProgram('sh', ['scripts/install-tools.sh'], { cwd: folder, env: { PATH: bin } });

  expect(await install()).toMatchObject({ code: 1, stderr: expect.stringContaining('install micromamba') });
  writeFileSync(join(bin, 'micromamba'), MICROMAMBA, { mode: 0o755 });
  expect(await install()).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^the channel cannot be reached\nmicromamba could not install/),
  });
});
