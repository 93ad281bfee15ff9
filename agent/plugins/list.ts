import { rmSync } from 'node:fs';
import { builtinDescriptions } from '../../plugins/builtin/schemas.js';
import { pluginErrors } from '../../plugins/errors.js';
import { InstalledPlugins } from '../../plugins/installed.js';
import { BUILTIN_NAMES } from '../../plugins/registry.js';
import { PauseJournal } from '../../plugins/runner/journal.js';
import { messageOf } from '../../shared/coded-error.js';
import { printJson, printLines, printProblems } from '../cli/output.js';
import { agentFolder, journalFolderOf, pluginFolderOf } from '../state/folder.js';
import { packageErrors } from './errors.js';
import { changeInstalled } from './install.js';

export function list(flags: { json?: boolean }): void {
  const installed = new InstalledPlugins(pluginFolderOf(agentFolder())).readable((error) =>
    printProblems('warning', [messageOf(error)]),
  );
  const plugins = [
    ...builtinDescriptions().map((description) => ({ ...description, builtin: true })),
    ...installed.map(({ description }) => ({ ...description, builtin: false })),
  ];
  if (flags.json) return printJson(plugins);
  const width = Math.max(...plugins.map(({ name }) => name.length)) + 2;
  for (const { name, release, builtin, schema } of plugins) {
    const summary = typeof schema.description === 'string' ? schema.description : '';
    printLines(`${name.padEnd(width)}${(builtin ? 'built in' : release).padEnd(11)} ${summary}`.trimEnd());
  }
}

export async function remove(name: string, flags: { json?: boolean }): Promise<void> {
  if (BUILTIN_NAMES.includes(name)) throw packageErrors.plugin_not_removable(name);
  await changeInstalled((installed) => {
    if (!installed.names().includes(name)) throw pluginErrors.plugin_missing(name);
    const owed = new PauseJournal(journalFolderOf(agentFolder())).files();
    if (owed.some((file) => file.read()?.source.plugin === name)) throw packageErrors.plugin_in_use(name);
    rmSync(installed.fileOf(name).path);
  });
  if (flags.json) printJson({ name });
  else printLines(`Removed ${name}. Its snapshots can still be restored to files.`);
}
