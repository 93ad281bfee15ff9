import { existsSync, mkdirSync, readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join, resolve } from 'node:path';
import { BUILTIN_NAMES } from '../../plugins/registry.js';
import { describeIssues } from '../../shared/schema-issues.js';
import { pluginName } from '../../shared/source-config/description.js';
import { printJson, printLines } from '../cli/output.js';
import { packageErrors } from './errors.js';
import { scaffold } from './scaffold.js';

export function run(given: string, flags: { name?: string; json?: boolean }): void {
  const folder = resolve(given);
  const name = flags.name ?? basename(folder).replace(/^bkp-plugin-/, '');
  const { error } = pluginName.safeParse(name);
  if (error) throw packageErrors.plugin_name_invalid(name, describeIssues(error));
  if (BUILTIN_NAMES.includes(name)) throw packageErrors.plugin_name_builtin(name);
  if (existsSync(folder) && (!statSync(folder).isDirectory() || readdirSync(folder).length > 0)) {
    throw packageErrors.plugin_folder_taken(folder);
  }

  const bkp = dirname(createRequire(import.meta.url).resolve('#package'));
  const files = scaffold(name, bkp);
  mkdirSync(join(folder, 'node_modules'), { recursive: true });
  for (const [file, text] of Object.entries(files)) writeFileSync(join(folder, file), text);
  // What `npm install` would link, so that an editor finds the types at once, and with no network.
  symlinkSync(bkp, join(folder, 'node_modules/bkp'));

  if (flags.json) return printJson({ name, folder, files: Object.keys(files) });
  printLines(
    `Created the plugin ${name} in ${folder}.`,
    'Edit index.js and conformance.js there, and run "bkp plugin test".',
  );
}
