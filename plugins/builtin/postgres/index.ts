import { definePlugin, dumpTimeouts, type Plugin } from '../../sdk/index.js';
import { postgresConfig, type PostgresConfig } from './config.js';
import { dump } from './dump.js';
import { restore } from './restore.js';

/** PostgreSQL databases, through pg_dump. */
export default function postgres(): Plugin<PostgresConfig, never> {
  return definePlugin<PostgresConfig>({
    name: 'postgres',
    apiVersion: 1,
    config: postgresConfig,
    timeouts: dumpTimeouts,
    archive: dump,
    restore,
  });
}
