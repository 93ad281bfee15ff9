import { messageOf } from '../shared/coded-error.js';
import { describeIssues } from '../shared/schema-issues.js';
import { pluginDescription, type PluginDescription } from '../shared/source-config/description.js';
import { toConfigSchema } from '../shared/source-config/to-json-schema.js';
import { pluginErrors } from './errors.js';
import { confirmRunnable } from './runner/source.js';
import type { Plugin } from './sdk/index.js';

/** What a device tells the coordinator of a plugin. Throws where the coordinator would refuse it. */
export function describePlugin(plugin: Plugin, release: string): PluginDescription {
  confirmRunnable(plugin);
  try {
    const { name, config } = plugin;
    const live_restore = plugin.restore !== undefined;
    const parsed = pluginDescription.safeParse({
      name,
      release,
      live_restore,
      schema: toConfigSchema(config),
    });
    if (parsed.success) return parsed.data;
    throw new Error(describeIssues(parsed.error));
  } catch (error) {
    throw pluginErrors.plugin_invalid(JSON.stringify(plugin.name), messageOf(error));
  }
}
