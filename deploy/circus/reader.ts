// The application. It keeps db.json in memory and alone sees all of the data folder, so it runs the backup.
import { appendFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { join } from 'node:path';
import { Backups } from 'bkp/data-folder';
import { carriesToken, listen, load, readToken, save, setting } from './plumbing.js';

const FLUSH_MILLISECONDS = 60_000;
const { SCRAPER_URL, ADMIN_TOKEN_FILE } = process.env;
const data = setting('DATA');
const dbFile = join(data, 'db.json');
const db = load(dbFile, { visits: 0 });

// The data folder and the target come from DATA and BACKUP.
const backups = new Backups({
  prefix: 'circus',
  queue: SCRAPER_URL ? { url: SCRAPER_URL, token_file: setting('SCRAPER_TOKEN_FILE') } : undefined,
  memory: { 'db.json': () => db },
  patch: { 'scraper/queue.json': { paused: true, status: 'paused' } },
});
// With no token, as in a restore test, nobody is an admin.
const backupRoutes = backups.routes(
  ADMIN_TOKEN_FILE ? { adminToken: readToken(ADMIN_TOKEN_FILE) } : { isAdmin: () => false },
);

const MENUS: Record<string, [title: string, link: string, label: string]> = {
  '/': ['Circus', '/settings', 'Settings'],
  '/settings': ['Settings', '/admin', 'Admin'],
  '/admin': ['Admin', '/admin/health', 'Service health'],
  '/admin/health': ['Service health', '/admin/backups', 'Backups'],
};

function ownRoutes(request: IncomingMessage, response: ServerResponse): void {
  const { url = '' } = request;
  if (Object.hasOwn(MENUS, url)) {
    const [title, link, label] = MENUS[url]!;
    db.visits++;
    appendFileSync(join(data, 'visits.log'), `${db.visits} ${url}\n`);
    save(join(data, 'cache.json'), { visit: db.visits, url });
    response.writeHead(200, { 'content-type': 'text/html; charset=utf-8' });
    response.end(
      `<!doctype html><title>${title}</title><h1>${title}</h1><p>Visit ${db.visits}</p><a href="${link}">${label}</a>`,
    );
  } else if (url === '/health') {
    response.end(JSON.stringify({ visits: db.visits }));
  } else if (url === '/internal/db' && ADMIN_TOKEN_FILE && carriesToken(request, ADMIN_TOKEN_FILE)) {
    // Only for a backup that runs outside this process: `bkp data-folder`, or an agent.
    response.end(JSON.stringify(db));
  } else {
    response.writeHead(404).end();
  }
}

save(join(data, 'runtime.json'), { pid: process.pid });
setInterval(() => save(dbFile, db), FLUSH_MILLISECONDS);
for (const signal of ['SIGINT', 'SIGTERM']) {
  process.on(signal, () => {
    save(dbFile, db);
    void backups.stop().then(() => process.exit());
  });
}

await backups.start();
listen(8080, (request, response) => backupRoutes(request, response, () => ownRoutes(request, response)));
