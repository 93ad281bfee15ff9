import * as modules from 'node:module';
import { fileURLToPath } from 'node:url';
import { messageOf } from '../shared/coded-error.js';
import { pluginErrors } from './errors.js';
import type { Plugin, PluginFactory } from './sdk/index.js';

// A plugin's `bkp/…` is resolved as if we had imported it ourselves. So a plugin needs no copy of bkp,
// always gets the SDK of the release that runs it, and survives bkp being moved or upgraded.
const resolveHook =
  (ours: string): modules.ResolveHook =>
  (specifier, context, next) =>
    next(specifier, specifier.startsWith('bkp/') ? { ...context, parentURL: ours } : context);

let hooked = false;

/** Imports a module that may import `bkp/…`, wherever it lies. */
export async function importWithSdk(url: URL): Promise<{ default?: unknown }> {
  if (!hooked) {
    hooked = true;
    // Node 22.15 brought hooks that need no thread, and later releases deprecate the others.
    const { registerHooks } = modules as { registerHooks?: (hooks: object) => void };
    const code = `export const resolve = (${String(resolveHook)})(${JSON.stringify(import.meta.url)})`;
    if (registerHooks) registerHooks({ resolve: resolveHook(import.meta.url) });
    else modules.register(`data:text/javascript,${encodeURIComponent(code)}`);
  }
  return (await import(url.href)) as { default?: unknown };
}

/** Makes the plugin whose factory is this module's default export. */
export async function importPlugin(url: URL, shownAs: string = fileURLToPath(url)): Promise<Plugin> {
  try {
    const { default: factory } = await importWithSdk(url);
    if (typeof factory !== 'function') throw new Error('its default export is not a function');
    const plugin = (factory as PluginFactory)() as Partial<Plugin> | undefined;
    if (typeof plugin?.archive !== 'function')
      throw new Error('what its factory returns has no archive step');
    if (typeof plugin.config?.safeParse !== 'function') throw new Error('its config is not a zod schema');
    return plugin as Plugin;
  } catch (error) {
    throw pluginErrors.plugin_invalid(shownAs, messageOf(error));
  }
}
