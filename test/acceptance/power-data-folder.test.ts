import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Site } from '../harness/data-folder.js';
import { ModelDisk } from '../harness/power/disk.js';
import { runProgram } from '../harness/processes.js';
import { UNPRIVILEGED } from '../harness/workbench.js';

test('a tarball is whole under its name, outlasts those it replaces, and our pause is noted while it lasts', async () => {
  const site = await Site.withWorker({ note: 'hello' }, { retention: { mode: 'count', value: 1 } });
  // Before the real clock, by which the command goes.
  site.now = new Date('2020-01-01');
  await site.backUp();
  site.configFile();
  const disk = new ModelDisk(site.folder);
  const { file } = JSON.parse(await disk.record((launcher) => site.bkp(['run', '--json'], { launcher })));

  const claims = { paused: /"action":"pause"/, resumed: /"action":"resume"/, done: /"ok": ?true/ };
  const cuts = { claims, matters: /(\.tar\.gz|\/backup\.json)$/ };
  const isPaused = (claimed: ReadonlySet<string>) => claimed.has('paused') && !claimed.has('resumed');
  async function judge(claimed: ReadonlySet<keyof typeof claims>) {
    const archives = site.stored().filter((name) => name.endsWith('.tar.gz'));
    expect(archives).not.toEqual([]);
    for (const name of archives) {
      const unpacked = await runProgram('tar', ['-xzOf', join(site.target, name), 'note'], {});
      expect(unpacked).toMatchObject({ code: 0, stdout: 'hello' });
    }
    const { pause, results } = site.state();
    if (claimed.has('done')) expect(results[0].file).toBe(file);
    if (results[0].file === file) expect(archives).toContain(file);
    if (isPaused(claimed)) expect(pause).toBeDefined();
  }
  await disk.cutPower(cuts, async (claimed) => {
    await judge(claimed);
    site.worker.paused = isPaused(claimed);
    site.now = new Date('2100-01-01');
    const next = await site.run();
    expect([site.stored(), site.worker.paused]).toEqual([[next.file], false]);
  });
  await disk.expectNeeded([/\.part$/, /^backup$/, /^data\/backup\.json/, /^data$/], cuts, judge);
});

test.for(['beside', 'inside'])(
  'a restore that stages %s the data folder loses none of the present data, and mixes none with the old',
  async (where) => {
    const site = new Site({ a: 'saved', 'folder/b': 'saved' });
    const { archive } = await site.backUp();
    site.write({ a: 'present', 'folder/b': 'present' });
    site.configFile();
    const disk = new ModelDisk(site.folder);
    if (where === 'inside') chmodSync(site.folder, 0o555);
    await disk.record((launcher) =>
      site.bkp(['restore', archive, '--json'], { launcher: [...launcher, ...UNPRIVILEGED] }),
    );

    const aside = where === 'inside' ? join(site.data, '.before-restore') : `${site.data}.before-restore`;
    const read = (path: string) => (existsSync(path) ? [readFileSync(path, 'utf8')] : []);
    const held = (folder: string) => ['a', 'folder/b'].flatMap((name) => read(join(folder, name)));
    const cuts = { claims: { done: /^\{/ }, matters: /^data(?!.*\.bkp-restore-).*\/[ab]$/ };
    function judge(claimed: ReadonlySet<'done'>) {
      expect([...held(site.data), ...held(aside)].filter((text) => text === 'present')).toHaveLength(2);
      expect(new Set(held(site.data)).size).toBeLessThan(2);
      expect(held(site.data)).not.toContain('');
      if (claimed.has('done')) expect(held(site.data)).toEqual(['saved', 'saved']);
    }
    await disk.cutPower(cuts, judge);
    await disk.expectNeeded([/everything/, where === 'inside' ? /^data$/ : /^\.$/], cuts, judge);
  },
);
