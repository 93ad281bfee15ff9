// The worker. It sees only its own part of the data folder, and knows nothing of backups.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { carriesToken, listen, load, save, setting } from './plumbing.js';

const PAGES_KEPT = 200;
const STEP_MILLISECONDS = Number(process.env.STEP_MILLISECONDS ?? 500);
const folder = join(setting('DATA'), 'scraper');
const tokenFile = setting('SCRAPER_TOKEN_FILE');
const queueFile = join(folder, 'queue.json');
const pageFile = (page: number): string => join(folder, 'pages', `${page}.json`);

mkdirSync(join(folder, 'pages'), { recursive: true });
const queue = load(queueFile, { paused: false, status: 'running', done: 0 });
let active: { page: number } | null = null;

/** A unit of work changes three files, which agree only once it is over. */
async function scrape(page: number): Promise<void> {
  save(pageFile(page), { page, title: `Act ${page}` });
  rmSync(pageFile(page - PAGES_KEPT), { force: true });
  await sleep(STEP_MILLISECONDS);
  save(join(folder, 'index.json'), { newest: page });
  await sleep(STEP_MILLISECONDS);
  queue.done = page;
  save(queueFile, queue);
}

async function control(request: IncomingMessage): Promise<boolean> {
  const body = (await json(request).catch(() => null)) as { action?: unknown } | null;
  if (body?.action !== 'pause' && body?.action !== 'resume') return false;
  queue.paused = body.action === 'pause';
  queue.status = queue.paused ? 'paused' : 'running';
  save(queueFile, queue);
  return true;
}

save(queueFile, queue);
writeFileSync(join(folder, 'scraper.pid'), `${process.pid}\n`);
process.on('SIGTERM', () => process.exit());

listen(8081, (request, response) => {
  const answer = (status: number, body: object = {}): void =>
    void response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  const route = `${request.method} ${request.url}`;
  if (route === 'GET /health') answer(200);
  else if (!carriesToken(request, tokenFile)) answer(401);
  else if (route === 'GET /api/state') answer(200, { ...queue, active });
  else if (route === 'POST /api/control') void control(request).then((known) => answer(known ? 200 : 400));
  else answer(404);
});

for (;;) {
  // A pause takes hold between units of work.
  active = queue.paused ? null : { page: queue.done + 1 };
  await (active ? scrape(active.page) : sleep(STEP_MILLISECONDS));
}
