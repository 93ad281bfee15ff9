import { execFileSync } from 'node:child_process';
import { appendFileSync, existsSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Site } from '../harness/data-folder.js';
import { tool } from '../harness/programs.js';
import { withSmallDisk } from '../harness/small-disk.js';
import { noise } from '../harness/workbench.js';

/** A launcher that runs `script` on a small disk at `folder`. In it, `"$@"` is the command. */
const onSmallDisk = (folder: string, script: string) => [
  ...withSmallDisk(folder),
  'sh',
  '-c',
  script,
  folder,
];

test('a target that fills fails the run, keeps what it had, and takes the next backup that fits', async () => {
  const site = await Site.withWorker({ 'note.txt': 'hello', big: noise(80 << 20) });
  const script = `echo old >"$0/circus-20200101-030000.tar.gz"; "$@"; echo "status $?"; ls -A "$0"; rm ${site.data}/big; "$@"`;
  const { code, stdout, stderr } = await site.bkp(['run'], { launcher: onSmallDisk(site.target, script) });
  expect(stderr).toContain(`The backup folder ${site.target} is full`);
  expect(stdout).toMatch(/^status 1\ncircus-20200101-030000.tar.gz\nSaved and verified/);
  expect([code, site.worker.actions]).toEqual([0, ['pause', 'resume', 'pause', 'resume']]);
});

test('restore works on a data folder that is a mount point, twice, and keeps the old data on its disk', async () => {
  const site = new Site();
  const { archive } = await site.backUp();
  const script = `cd "$0"; for version in second third; do echo $version >note.txt; "$@" >/dev/null || exit; done
    cat .before-restore/note.txt .before-restore-2/note.txt note.txt; echo; LC_ALL=C ls -A`;
  const { stdout } = await site.bkp(['restore', archive], { launcher: onSmallDisk(site.data, script) });
  const listing = ['.before-restore', '.before-restore-2', '.circus-backup.json', 'backup.json', 'note.txt'];
  expect(stdout.trimEnd().split('\n')).toEqual(['second', 'third', 'hello', ...listing]);
  expect(existsSync(`${site.data}.before-restore`)).toBe(false);
});

test('a file of more than 8 GiB is archived in bounded memory, and GNU tar reads its size', async () => {
  const site = new Site({ huge: '' });
  const huge = join(site.data, 'huge');
  truncateSync(huge, 2 ** 33);
  appendFileSync(huge, 'end');
  const { code, stderr } = await site.bkp(['run'], { launcher: [tool('time'), '--format=%M'] });
  expect(code).toBe(0);
  expect(Number(stderr) * 1024).toBeLessThan(400e6);
  const listing = execFileSync('tar', ['-tzvf', join(site.target, site.stored()[0])], { encoding: 'utf8' });
  expect(listing).toMatch(new RegExp(` ${statSync(huge).size} .* huge\n`));
});
