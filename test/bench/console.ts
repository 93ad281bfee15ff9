import { Command } from 'commander';
import { chromium, type Browser, type BrowserContext, type Page } from 'playwright-core';
import { sumOf } from '../../coordinator/capacity/sum.js';
import { SECOND } from '../../shared/clock.js';
import { invite, PersonApi } from '../harness/person.js';
import { tool } from '../harness/programs.js';
import { cpuMilliseconds, duration, LARGE, number, withFleet, type Fleet } from './fleet/bench.js';
import { filledIn, idsIn } from './fleet/requests.js';
import { median, printTable, verdict } from './results.js';

const TARGET = SECOND;

/** Besides those in the navigation. The ids are the largest customer's, and its device's with 5,000 snapshots. */
const DEEPER = [
  '/?customer=:tenant',
  '/customers/:tenant',
  '/devices?state=failing',
  '/devices?search=0042',
  '/devices/:device',
  '/schedules?customer=:tenant',
  '/agents?online=true&search=e',
  '/agents/:agents',
  '/profiles/:profile',
  '/reports?customer=:tenant',
];

/**
 * Runs in the page. `usable` settles at the first painted frame that has a heading and nothing still loading.
 * It is text, because tsx would put calls to its own helpers into a function.
 */
const STOPWATCH = `window.usable = new Promise((done) => {
  new MutationObserver((_, observer) => {
    if (!document.querySelector('.frame h1') || document.querySelector('[data-state=loading]')) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => done(performance.now())));
  }).observe(document, { childList: true, subtree: true });
});`;

/** Opens each screen, and each of its tabs, from its address: the page, its code and its data are all loaded. */
export async function benchConsole(seeds: string, rounds: number, only?: string[]) {
  const browser = await chromium.launch({ executablePath: tool('chromium') });
  try {
    await withFleet(seeds, LARGE, async (fleet) => {
      const context = await browser.newContext({ baseURL: fleet.coordinator.api.url });
      await signIn(context, fleet);
      await context.addInitScript(STOPWATCH);
      const page = await context.newPage();
      const ids = await idsIn(fleet);
      const paths = only ?? [...(await navigationOf(page)), ...DEEPER].sort();

      const rows: string[][] = [];
      const time = async (path: string) =>
        rows.push([`\`${path}\``, ...(await timeScreen(page, fleet, filledIn(path, ids), rounds))]);
      for (const path of paths) {
        await time(path);
        for (const tab of await otherTabs(page))
          await time(`${path}${path.includes('?') ? '&' : '?'}tab=${tab}`);
      }
      console.log(`\n### The console, with ${number(LARGE)} devices`);
      printTable(
        [
          'Screen',
          'First visit',
          'Later visits',
          'Target',
          'CPU, browser / servers',
          'Slowest request of the first',
        ],
        rows,
      );
    });
  } finally {
    await browser.close();
  }
}

async function signIn(context: BrowserContext, { coordinator: { api } }: Fleet) {
  const person = new PersonApi(api.url);
  await person.follow((await invite(api)).link);
  const cookies = Object.entries(person.cookies);
  await context.addCookies(cookies.map(([name, value]) => ({ name, value, url: api.url })));
}

async function navigationOf(page: Page) {
  // It has the navigation, and asks for nothing that a timed screen could then find ready.
  await page.goto('/nowhere');
  await page.evaluate('usable');
  const links = page.getByRole('navigation').getByRole('link');
  return links.evaluateAll((all) => all.map((link) => link.getAttribute('href')!));
}

function otherTabs(page: Page) {
  const tabs = page.getByRole('tab', { selected: false });
  return tabs.evaluateAll((all) => all.map((tab) => tab.getAttribute('data-key')!));
}

async function timeScreen(page: Page, fleet: Fleet, path: string, rounds: number) {
  const first = await visit(page, fleet, path);
  if (first.failures.length > 0)
    return ['', '', verdict(duration(TARGET), false), '', `It shows: ${first.failures[0]}`];
  const later: (typeof first)[] = [];
  while (later.length < rounds) later.push(await visit(page, fleet, path));
  const usual = (figure: 'usable' | 'browser' | 'servers') => median(later.map((one) => one[figure]));
  return [
    duration(first.usable),
    duration(usual('usable')),
    verdict(duration(TARGET), Math.max(first.usable, usual('usable')) < TARGET),
    `${duration(usual('browser'))} / ${duration(usual('servers'))}`,
    first.slowest,
  ];
}

async function processesOf(browser: Browser) {
  const session = await browser.newBrowserCDPSession();
  const { processInfo } = await session.send('SystemInfo.getProcessInfo');
  await session.detach();
  return new Map(processInfo.map(({ id, cpuTime }) => [id, cpuTime * SECOND]));
}

/** Gives a way to read the CPU time since now: of all Chromium's processes, and of the coordinator and MongoDB. */
async function startCpuClock(browser: Browser, { pids }: Fleet) {
  const before = await processesOf(browser);
  const serversBefore = sumOf(pids, cpuMilliseconds);
  return async () => ({
    servers: sumOf(pids, cpuMilliseconds) - serversBefore,
    browser: sumOf([...(await processesOf(browser))], ([id, used]) => used - (before.get(id) ?? 0)),
  });
}

async function visit(page: Page, fleet: Fleet, path: string) {
  const readCpu = await startCpuClock(page.context().browser()!, fleet);
  await page.goto(path, { waitUntil: 'commit' });
  const usable = await page.evaluate<number>('usable');
  const cpu = await readCpu();
  const failures = await page.locator('[data-state=error], h1:text-is("Not found")').allTextContents();

  const loads = await page.evaluate(() =>
    performance.getEntriesByType('resource').map(({ name, duration: took }) => ({ name, took })),
  );
  const [{ name, took }] = loads.filter((one) => one.name.includes('/api/')).sort((a, b) => b.took - a.took);
  return {
    usable,
    failures,
    ...cpu,
    slowest: `\`${new URL(name).pathname.replace(/\w{20,}/g, ':id')}\`, ${duration(took)}`,
  };
}

if (process.argv[1] === import.meta.filename) {
  await new Command('npx tsx test/bench/console.ts')
    .description('Runs "npm run bench -- console" on a fleet that is kept for the next run.')
    .argument('<folder>', 'keeps the seeded fleet')
    .option('--rounds <n>', 'of later visits', Number, 3)
    .option('--only <paths...>', 'the screens to time')
    .action((seeds: string, { rounds, only }: { rounds: number; only?: string[] }) =>
      benchConsole(seeds, rounds, only),
    )
    .parseAsync();
}
