import { unwatchFile, watchFile } from 'node:fs';
import { InstalledPlugins } from '../../plugins/installed.js';
import { SECOND } from '../../shared/clock.js';
import { messageOf } from '../../shared/coded-error.js';
import type { PluginReport } from '../../shared/generated/bkp/v1/link.js';
import type { Logger } from '../../shared/log.js';
import { ifPossible } from '../state/dispensable.js';
import { pluginFolderOf } from '../state/folder.js';

/** From the records that installing wrote, so no plugin's code enters the agent. */
export function pluginReport(folder: string, log: Logger): PluginReport {
  const installed = new InstalledPlugins(pluginFolderOf(folder));
  const records = ifPossible(log, () => installed.readable((error) => log.warn(messageOf(error)))) ?? [];
  return { descriptionsJson: records.map(({ description }) => JSON.stringify(description)) };
}

/** Calls back when a plugin is installed or removed. Gives a function that ends this. */
export function watchPlugins(folder: string, onChange: () => void): () => void {
  // By polling, which also works for a folder that does not exist yet.
  watchFile(pluginFolderOf(folder), { interval: SECOND, persistent: false }, onChange);
  return () => unwatchFile(pluginFolderOf(folder), onChange);
}
