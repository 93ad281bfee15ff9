import { definePlugin, dumpTimeouts, type Plugin } from '../../sdk/index.js';
import { mysqlConfig, type MysqlConfig } from './config.js';
import { dump } from './dump.js';
import { restore } from './restore.js';

/** MySQL or MariaDB databases, through mysqldump. */
export default function mysql(): Plugin<MysqlConfig, never> {
  return definePlugin<MysqlConfig>({
    name: 'mysql',
    apiVersion: 1,
    config: mysqlConfig,
    timeouts: dumpTimeouts,
    archive: dump,
    restore,
  });
}
