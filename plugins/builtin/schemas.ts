import type { ZodType } from 'zod';
import type { PluginDescription } from '../../shared/source-config/description.js';
import { toConfigSchema } from '../../shared/source-config/to-json-schema.js';
import { VERSION } from '../../shared/version.js';
import { commandConfig } from './command/config.js';
import { dataFolderConfig } from './data-folder/config.js';
import { filesConfig } from './files/config.js';
import { mongodbConfig } from './mongodb/config.js';
import { mysqlConfig } from './mysql/config.js';
import { postgresConfig } from './postgres/config.js';
import { sqliteConfig } from './sqlite/config.js';

/** The built-in sources' config schemas by plugin name, without the code that runs them. */
export const builtinSchemas: Record<string, ZodType> = {
  command: commandConfig,
  'data-folder': dataFolderConfig,
  files: filesConfig,
  mongodb: mongodbConfig,
  mysql: mysqlConfig,
  postgres: postgresConfig,
  sqlite: sqliteConfig,
};

/** Those that have no `restore` step. */
const RESTORED_TO_FILES_ONLY = ['data-folder', 'files'];

export function builtinDescriptions(): PluginDescription[] {
  return Object.entries(builtinSchemas).map(([name, config]) => ({
    name,
    release: VERSION,
    live_restore: !RESTORED_TO_FILES_ONLY.includes(name),
    schema: toConfigSchema(config),
  }));
}
