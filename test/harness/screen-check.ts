import { join } from 'node:path';
import axe from 'axe-core';
import type { Page } from 'playwright-core';
import { expect } from 'vitest';
import { DESKTOP, loaded, PHONE, type Console, type Visitor } from './browser.js';
import type { DemoFleet } from './demo-fleet.js';

export interface Screen {
  name: string;
  path: (fleet: DemoFleet) => string;
  /** Text that it shows for the demo fleet. */
  shows: string;
  /** Where it has nothing to list. */
  empty?: (fleet: DemoFleet) => string;
  /** Where it has a figure without enough to go on. */
  insufficient?: (fleet: DemoFleet) => string;
  /** For one that asks the API for nothing as it opens, and so has no loading or error state. */
  asksNothing?: true;
  as?: Visitor['as'];
}

const LOOKS = {
  'light-desktop': { colorScheme: 'light', size: DESKTOP },
  'dark-phone': { colorScheme: 'dark', size: PHONE },
  'dark-desktop': { colorScheme: 'dark', size: DESKTOP },
  'light-phone': { colorScheme: 'light', size: PHONE },
} as const;

type Look = keyof typeof LOOKS;

export const EVERY_LOOK = Object.keys(LOOKS) as Look[];

/**
 * What is on the page must pass axe and not scroll sideways, in each look.
 * With `BKP_SCREENSHOTS` set to a folder, pictures of it go there.
 */
export async function checkPage(page: Page, name: string, looks: Look[] = ['light-desktop', 'dark-phone']) {
  for (const look of looks) {
    const { colorScheme, size } = LOOKS[look];
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(size);
    await page.evaluate(async () => {
      await document.fonts.ready;
      await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
    });
    const folder = process.env.BKP_SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${name}-${look}.png`), fullPage: true });

    if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source);
    const faults = await page.evaluate(async () => {
      // React Aria keeps what it has announced for some seconds, by when the button that it names may be gone.
      const where = { exclude: '[data-live-announcer]' };
      const { violations } = await (window as unknown as { axe: typeof axe }).axe.run(where, {
        preload: false,
        resultTypes: ['violations'],
      });
      const { scrollWidth, clientWidth } = document.documentElement;
      return [
        ...violations.flatMap(({ id, nodes }) =>
          nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
        ),
        ...(scrollWidth > clientWidth ? ['It scrolls sideways.'] : []),
      ];
    });
    expect(faults, `${name}, ${look}`).toEqual([]);
  }
  await page.emulateMedia({ colorScheme: 'light' });
  await page.setViewportSize(DESKTOP);
}

/** Takes a screen through each of its states. Unless `thorough`, only the one with data is given to axe. */
export async function checkScreen(site: Console, screen: Screen, { thorough = false } = {}) {
  const { name, as } = screen;
  const page = await site.open('about:blank', { as, refusals: as === null ? [401] : [503] });
  const reach = async (state: string) => {
    await page.locator(`main [data-state=${state}]`).first().waitFor();
    if (state !== 'loading') await loaded(page);
    if (thorough) await checkPage(page, `${name}-${state}`, EVERY_LOOK);
  };

  if (screen.asksNothing) await page.goto(screen.path(site.fleet));
  else {
    const isData = ({ pathname }: URL) => pathname.startsWith('/api/') && pathname !== '/api/me';
    let fail!: () => void;
    const failing = new Promise<void>((resolve) => (fail = resolve));
    const json = { error: { code: 'database_unavailable', message: 'The database does not answer.' } };
    await page.route(isData, (route) => failing.then(() => route.fulfill({ status: 503, json })));
    await page.goto(screen.path(site.fleet));
    await reach('loading');
    fail();
    await reach('error');
    await page.unrouteAll({ behavior: 'wait' });
    await page.reload();
  }

  await page.locator('main').getByText(screen.shows).filter({ visible: true }).first().waitFor();
  await loaded(page);
  expect(await page.locator('[data-state=error]').allTextContents()).toEqual([]);
  await checkPage(page, name, thorough ? EVERY_LOOK : undefined);
  if (!thorough) return;

  await checkKeyboard(page);
  for (const state of ['empty', 'insufficient'] as const) {
    const path = screen[state]?.(site.fleet);
    if (path === undefined) continue;
    await page.goto(path);
    await reach(state);
  }
}

/** The Tab key must reach every control, and each must show that it has the focus. */
async function checkKeyboard(page: Page) {
  const controls = page
    .locator(
      ':is(a[href], button, input, select, textarea, summary):not(:disabled, [type=radio], [tabindex="-1"])',
    )
    .filter({ visible: true });
  await page.evaluate(() =>
    addEventListener('keyup', () => {
      const focused = document.activeElement!;
      if (getComputedStyle(focused).outlineStyle !== 'none') focused.setAttribute('data-reached', '');
    }),
  );
  const missed = controls.and(page.locator(':not([data-reached])'));
  // Some controls, such as a date's, take several presses.
  for (let left = 4 * (await controls.count()); left > 0 && (await missed.count()) > 0; left--) {
    await page.keyboard.press('Tab');
  }
  expect(await missed.evaluateAll((all) => all.map(({ outerHTML }) => outerHTML))).toEqual([]);
}
