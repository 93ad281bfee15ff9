// `bkp/data-folder`: the backup, its routes and its page, inside a Node application.
import type { IncomingMessage } from 'node:http';
import { systemClock } from '../../sdk/index.js';
import { parseConfig, type BackupsConfig } from './service/config.js';
import { routesOf, type Access, type Handler } from './service/routes.js';
import type { Surroundings } from './service/runs.js';
import { BackupService } from './service/service.js';

export type { MemoryFunction } from './memory.js';
export type { Settings } from './service/config.js';
export type { BackupLog, Phase, RunProgress } from './service/runs.js';
export type { BackupResult } from './service/state.js';
export { isHealthy, type BackupStatus } from './service/status.js';
export type { Access, BackupsConfig, Handler };

export class Backups extends BackupService {
  /** Throws if the configuration is not valid. Nothing is scheduled until `start`. */
  constructor(
    config: BackupsConfig = {},
    { clock = systemClock, log = console, onProgress }: Partial<Surroundings> = {},
  ) {
    super(parseConfig(config), { clock, log, onProgress });
  }

  /** Serves `/admin/backups`, `/api/admin/backup`, `/api/admin/health` and `/health/backup`. */
  routes<Request extends IncomingMessage = IncomingMessage>(access: Access<Request>): Handler<Request> {
    return routesOf(this, access);
  }
}
