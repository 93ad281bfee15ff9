import { join } from 'node:path';
import { expect, test } from 'vitest';
import { benchHost } from '../../plugins/conformance/host.js';
import { findPlugin } from '../../plugins/registry.js';
import { runBackup } from '../../plugins/runner/backup.js';
import { serveOnLoopback, Site } from '../harness/data-folder.js';
import { noise } from '../harness/workbench.js';

const OLD = 'circus-20200101-030000.tar.gz';

/** A mount point with nothing mounted, beside an application that still answers from memory. */
async function unmountedSite(): Promise<Site> {
  const url = await serveOnLoopback((_, response) => response.end('{}'));
  const site = new Site({}, { memory: { 'db.json': { url } }, retention: { mode: 'count', value: 1 } });
  site.write({ [OLD]: 'old' }, site.target);
  return site;
}

test.for<[string, (site: Site) => Promise<unknown>]>([
  ['as a library', async (site) => (await site.run()).error?.message],
  ['as a command', async (site) => JSON.stringify(await site.bkp(['run', '--json']))],
  [
    'as a plugin',
    async ({ config, folder }) => {
      const host = benchHost(join(folder, 'agent'), (await findPlugin('data-folder'))!);
      const destination = { store: async () => ({ complete: true }), commit: async () => undefined };
      return runBackup({ name: 'circus', plugin: 'data-folder', config }, destination, host).catch(String);
    },
  ],
])('%s, an empty folder fails the run and deletes nothing, whatever is in memory', async ([, run]) => {
  const site = await unmountedSite();
  expect(await run(site)).toContain('Is its disk mounted?');
  expect(site.stored()).toEqual([OLD]);
});

test('a folder whose only file is the one that is taken from memory is not empty', async () => {
  const site = await unmountedSite();
  site.write({ 'db.json': '{}' });
  expect((await site.backUp()).removed).toEqual([OLD]);
});

test('a few new files in a folder that has lost its disk earn a warning, and rotate no real archive away', async () => {
  const site = new Site({ 'started.log': 'no data found' }, { retention: { mode: 'count', value: 1 } });
  site.write({ [OLD]: noise(100_000) }, site.target);
  const warnings = [expect.stringMatching(`${OLD}.*mounted`)];
  const first = await site.backUp();
  expect(first).toMatchObject({ warnings, removed: [] });
  const second = await site.backUp();
  expect(second).toMatchObject({ warnings, removed: [first.file] });

  site.write({ 'db.json': noise(90_000) });
  expect(await site.backUp()).toMatchObject({ warnings: [], removed: [second.file, OLD] });
});
