import { definePlugin, dumpTimeouts, type Plugin } from '../../sdk/index.js';
import { sqliteConfig, type SqliteConfig } from './config.js';
import { dump } from './dump.js';
import { restore } from './restore.js';

/** An SQLite file, through the online backup of the sqlite3 program. */
export default function sqlite(): Plugin<SqliteConfig, never> {
  return definePlugin<SqliteConfig>({
    name: 'sqlite',
    apiVersion: 1,
    config: sqliteConfig,
    timeouts: dumpTimeouts,
    archive: dump,
    restore,
  });
}
