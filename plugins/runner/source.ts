import { describeIssues } from '../../shared/schema-issues.js';
import { markedSettings, type MarkedSetting } from '../../shared/source-config/marked.js';
import { toConfigSchema } from '../../shared/source-config/to-json-schema.js';
import { pluginErrors } from '../errors.js';
import { API_VERSION, type Plugin } from '../sdk/index.js';

/** A source as it was configured, not yet checked. */
export interface Source {
  name: string;
  plugin: string;
  config: unknown;
}

/** A source with its plugin, and settings that passed the plugin's schema. */
export interface LoadedSource {
  name: string;
  plugin: Plugin;
  config: unknown;
  marked: MarkedSetting[];
}

export function confirmRunnable(plugin: Plugin): void {
  if (plugin.apiVersion !== API_VERSION)
    throw pluginErrors.plugin_incompatible(plugin.name, plugin.apiVersion);
  if (plugin.pause && !plugin.resume) throw pluginErrors.plugin_cannot_resume(plugin.name);
}

export function loadSource(source: Source, plugin: Plugin | undefined): LoadedSource {
  if (!plugin) throw pluginErrors.plugin_missing(source.plugin);
  confirmRunnable(plugin);
  const config = plugin.config.safeParse(source.config);
  if (!config.success) throw pluginErrors.source_config_invalid(source.name, describeIssues(config.error));
  const marked = markedSettings(toConfigSchema(plugin.config), source.config);
  return { name: source.name, plugin, config: config.data, marked };
}
