import { expect, test } from 'vitest';
import { writeSingleton } from '../../coordinator/database/singletons.js';
import { loaded, useConsole } from '../harness/browser.js';
import { seedDemoFleet } from '../harness/demo-fleet.js';
import { checkPage } from '../harness/screen-check.js';

// The README's picture: BKP_SCREENSHOTS=docs npx vitest run --project acceptance console-picture

const HEALTHY_DEVICES = 19;

const site = useConsole();

test('the dashboard of a small fleet shows its states, troubles, storage and running job', async () => {
  const { rig } = site;
  await Promise.all(
    Array.from({ length: HEALTHY_DEVICES }, () => rig.backedUpAgent({ schedule: '0 2 * * *' })),
  );
  await seedDemoFleet(rig, '');
  await writeSingleton(rig.context.db, 'master_key_saved_at', rig.clock.now());

  const page = await site.open('/', { as: { name: 'Admin', role: 'admin' } });
  await loaded(page);
  expect(await page.locator('.states strong').allTextContents()).toEqual(['24', '1', '1', '1', '21']);
  await page.getByRole('img', { name: 'Occupied storage' }).waitFor();
  await page.getByRole('progressbar', { name: 'Progress of files-1' }).waitFor();
  await checkPage(page, 'dashboard', ['light-desktop']);
});
