import { pluginErrors } from './errors.js';
import { importPlugin } from './import.js';
import { InstalledPlugins } from './installed.js';
import type { Plugin, PluginFactory } from './sdk/index.js';

const BUILTIN = new Map<string, () => Promise<{ default: PluginFactory }>>([
  ['command', () => import('./builtin/command/index.js')],
  ['data-folder', () => import('./builtin/data-folder/index.js')],
  ['files', () => import('./builtin/files/index.js')],
  ['mongodb', () => import('./builtin/mongodb/index.js')],
  ['mysql', () => import('./builtin/mysql/index.js')],
  ['postgres', () => import('./builtin/postgres/index.js')],
  ['sqlite', () => import('./builtin/sqlite/index.js')],
]);

export const BUILTIN_NAMES = [...BUILTIN.keys()];

/** Makes the built-in of this name, else the one installed in `folder`. Only that plugin's code is loaded. */
export async function findPlugin(name: string, folder?: string): Promise<Plugin | undefined> {
  const builtin = BUILTIN.get(name);
  if (builtin) return (await builtin()).default();
  const entry = folder === undefined ? undefined : new InstalledPlugins(folder).entryOf(name);
  return entry && importPlugin(entry);
}

/** `reference` is a plugin's name, or the `file:` URL of its module. */
export async function pluginAt(reference: string, folder?: string): Promise<Plugin> {
  const plugin = await (reference.startsWith('file:')
    ? importPlugin(new URL(reference))
    : findPlugin(reference, folder));
  if (!plugin) throw pluginErrors.plugin_missing(reference);
  return plugin;
}
