import type { Plugin, PluginFactory } from './sdk/index.js';

const BUILTIN = new Map<string, () => Promise<{ default: PluginFactory }>>([
  ['files', () => import('./builtin/files/index.js')],
]);

/** Makes the plugin of this name, if the device has one. Only that plugin's code is loaded. */
export async function findPlugin(name: string): Promise<Plugin | undefined> {
  return (await BUILTIN.get(name)?.())?.default();
}
