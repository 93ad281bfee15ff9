import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { errors } from '../../plugins/builtin/data-folder/errors.js';
import { PAGE_PATH, routesOf, sendJson } from '../../plugins/builtin/data-folder/service/routes.js';
import { BackupService } from '../../plugins/builtin/data-folder/service/service.js';
import { systemClock } from '../../shared/clock.js';
import { messageOf } from '../../shared/coded-error.js';
import { createLogger } from '../../shared/log.js';
import type { Flags } from './commands.js';
import { readConfig } from './config-file.js';
import { stopSignal } from './stop-signal.js';

const DEFAULT_PORT = 8430;

export async function serve(flags: Flags): Promise<void> {
  const config = readConfig(flags);
  const log = createLogger('data-folder');
  const service = new BackupService(config, { clock: systemClock, log });
  const routes = routesOf(service, { adminToken: process.env.BKP_ADMIN_TOKEN ?? '' });
  const server = createServer((request, response) => {
    if (request.url === '/healthz') sendJson(response, 200, { ok: true });
    else if (request.url === '/') response.writeHead(302, { location: `.${PAGE_PATH}` }).end();
    else routes(request, response);
  });
  const stopped = once(stopSignal(), 'abort');
  const host = process.env.BKP_HTTP_HOST || '127.0.0.1';

  try {
    await service.start();
    try {
      await once(server.listen(Number(process.env.BKP_HTTP_PORT || DEFAULT_PORT), host), 'listening');
    } catch (error) {
      throw errors.cannot_listen(messageOf(error));
    }
    const { port } = server.address() as AddressInfo;
    log.info(`The Backups page is at http://${host.includes(':') ? `[${host}]` : host}:${port}${PAGE_PATH}`);
    if (config.target === undefined) log.warn(errors.backup_off().message);
    await stopped;
  } finally {
    server.close().closeAllConnections();
    await service.stop();
  }
}
