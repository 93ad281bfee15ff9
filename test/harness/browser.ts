import { chromium, type Browser, type BrowserContextOptions, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { Rig } from './coordinator-rig.js';
import { seedDemoFleet, type DemoFleet } from './demo-fleet.js';
import { outlivingTests } from './lifetime.js';
import { signedInPerson, type PersonFields } from './person.js';
import { tool } from './programs.js';
import { removeFolder } from './scratch.js';

export const DESKTOP = { width: 1360, height: 860 };
export const PHONE = { width: 375, height: 740 };

export interface Visitor extends BrowserContextOptions {
  /** An admin of the platform unless given. Null: nobody is signed in. */
  as?: PersonFields | null;
  /** The statuses of the refusals that the test brings about, which the browser logs as errors. */
  refusals?: number[];
}

/** Real Chromium, and a coordinator in this process that serves the built console. */
export class Console {
  readonly rig = new Rig();
  browser!: Browser;
  /** Only with `useConsole({ fleet: true })`. */
  fleet!: DemoFleet;

  /** When the test ends, the page must have logged no error and asked no other origin for anything. */
  async open(path: string, { as = { role: 'admin' }, refusals = [], ...options }: Visitor = {}) {
    const url = options.baseURL ?? this.rig.api.url;
    const context = await this.browser.newContext({
      baseURL: url,
      viewport: DESKTOP,
      locale: 'en-GB',
      timezoneId: 'Europe/London',
      reducedMotion: 'reduce',
      ...options,
    });
    if (as) {
      const { api } = await signedInPerson(this.rig.api, { name: 'Tester', ...as });
      await context.addCookies(
        Object.entries(api.cookies).map(([name, value]) => ({ name, value, url, httpOnly: true })),
      );
    }
    const page = await context.newPage();
    const faults = watchForFaults(page, url, refusals);
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    page.setDefaultTimeout(60_000);
    await page.goto(path);
    return page;
  }
}

/** A breach of the content security policy is logged as an error, and so is among these. */
function watchForFaults(page: Page, origin: string, refusals: number[]) {
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => {
    const status = /^Failed to load resource: .* status of (\d+)/.exec(message.text())?.[1];
    if (['error', 'warning'].includes(message.type()) && !refusals.includes(Number(status))) {
      faults.push(`${message.text()} ${message.location().url}`);
    }
  });
  page.on('request', (request) => {
    const { origin: asked } = new URL(request.url());
    if (asked !== origin && !request.isNavigationRequest()) faults.push(request.url());
  });
  return faults;
}

/**
 * One browser and one coordinator for all tests of a file, with the demo fleet if asked.
 * A test that starts a coordinator of its own opens its pages with `baseURL`.
 */
export function useConsole({ coordinator = true, fleet = false, settings = {} } = {}) {
  const site = new Console();
  const closers: (() => void)[] = [];
  beforeAll(async () => {
    const launching = chromium.launch({ executablePath: tool('chromium') });
    if (coordinator) await site.rig.open(settings);
    if (fleet) site.fleet = await outlivingTests(closers, () => seedDemoFleet(site.rig));
    site.browser = await launching;
  });
  afterAll(async () => {
    await site.browser.close();
    for (const close of closers) close();
    if (coordinator) await site.rig.close();
    else removeFolder(site.rig.folder);
  });
  return site;
}

/** Waits until the screen is there and nothing on it is loading. */
export async function loaded(page: Page) {
  await page.locator('body:has(h1):not(:has([data-state=loading]))').waitFor();
}

/** Chooses in a customer, profile or zone picker. */
export async function pick(page: Page, label: string, name: string) {
  await page.getByRole('button', { name: label }).last().click();
  await page.getByRole('searchbox', { name: 'Search', exact: true }).fill(name);
  await page.getByRole('listbox', { name: 'Matches' }).getByRole('option', { name }).first().click();
}
