import type { ZodType } from 'zod';
import { commandConfig } from './command/config.js';
import { dataFolderConfig } from './data-folder/config.js';
import { filesConfig } from './files/config.js';

/** The built-in sources' config schemas by plugin name, without the code that runs them. */
export const builtinSchemas: Record<string, ZodType> = {
  command: commandConfig,
  'data-folder': dataFolderConfig,
  files: filesConfig,
};

/** Those that have no `restore` step. */
export const RESTORED_TO_FILES_ONLY = ['data-folder', 'files'];
