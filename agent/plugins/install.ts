import { existsSync, mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describePlugin } from '../../plugins/describe.js';
import { importPlugin } from '../../plugins/import.js';
import { InstalledPlugins } from '../../plugins/installed.js';
import { BUILTIN_NAMES } from '../../plugins/registry.js';
import { syncFileSystemOf } from '../../shared/filesystem/system.js';
import {
  MAX_PLUGINS,
  MAX_PLUGINS_LENGTH,
  type PluginDescription,
} from '../../shared/source-config/description.js';
import { printJson, printLines } from '../cli/output.js';
import { agentFolder, makePrivate, pluginFolderOf } from '../state/folder.js';
import { lockPlugins } from '../state/lock.js';
import { packageErrors } from './errors.js';
import { expectForeignCode, readPackage } from './package.js';
import { addDependencies, unpack } from './unpack.js';

const PACKAGE_PREFIX = 'package-';

export async function run(given: string, flags: { json?: boolean }): Promise<void> {
  // Before anything is copied, in case it is the wrong folder altogether.
  if (existsSync(given) && statSync(given).isDirectory()) readPackage(given);
  const done = expectForeignCode();
  const description = await changeInstalled((installed) => install(given, installed)).finally(done);
  if (flags.json) return printJson(description);
  printLines(
    `Installed ${description.name} ${description.release}. A running agent reports it within seconds.`,
  );
}

/** Lets `change` alone write the records, and then removes the packages that nothing may still be using. */
export async function changeInstalled<T>(
  change: (installed: InstalledPlugins) => Promise<T> | T,
): Promise<T> {
  const folder = agentFolder();
  const installed = new InstalledPlugins(pluginFolderOf(folder));
  for (const each of [folder, installed.folder]) makePrivate(each);
  await lockPlugins(folder);
  try {
    return await change(installed);
  } finally {
    const used = installed.readable().flatMap((record) => [record.package, record.replaced]);
    for (const name of readdirSync(installed.folder)) {
      if (!name.startsWith(PACKAGE_PREFIX) || name.endsWith('.json') || used.includes(name)) continue;
      rmSync(join(installed.folder, name), { recursive: true, force: true });
    }
  }
}

/** Writing the record is the one step that counts, so an upgrade that fails leaves the old release in place. */
async function install(given: string, installed: InstalledPlugins): Promise<PluginDescription> {
  const folder = mkdtempSync(join(installed.folder, PACKAGE_PREFIX));
  await unpack(given, folder);
  const { release, entry, url, dependencies } = readPackage(folder, given);
  await addDependencies(folder, dependencies);
  const description = describePlugin(await importPlugin(url, given), release);
  const { name } = description;
  if (BUILTIN_NAMES.includes(name)) throw packageErrors.plugin_name_builtin(name);

  const records = installed.readable();
  const all = [
    ...records.map((record) => record.description).filter((other) => other.name !== name),
    description,
  ];
  if (all.length > MAX_PLUGINS || JSON.stringify(all).length > MAX_PLUGINS_LENGTH) {
    throw packageErrors.plugins_full(`${MAX_PLUGINS}, with 256 KiB of schemas among them`);
  }
  const replaced = records.find((record) => record.description.name === name)?.package;
  syncFileSystemOf(folder);
  installed.fileOf(name).write({ version: 1, package: basename(folder), replaced, entry, description });
  return description;
}
