import { catalogue } from '../../shared/coded-error.js';

export const packageErrors = catalogue(
  {
    plugin_name_invalid: (name: string, cause: string) =>
      `${JSON.stringify(name)} cannot name a plugin: it ${cause}.`,
    plugin_name_builtin: (name: string) => `${name} is the name of a built-in plugin. Choose another.`,
    plugin_not_removable: (name: string) => `${name} is built in, and cannot be removed.`,
    plugin_folder_taken: (folder: string) =>
      `${folder} is not an empty folder, so nothing was written there.`,
    package_missing: (given: string) =>
      `There is no folder or tarball ${given}. For a package from your registry, write npm:NAME.`,
    package_too_large: (limit: string) => `The package is larger than a plugin may be: ${limit}.`,
    npm_missing: (purpose: string) => `npm is not on PATH, and is needed to ${purpose}.`,
    npm_failed: (purpose: string, words: string) => `npm could not ${purpose}: ${words}`,
    plugins_full: (limit: string) => `A device's plugins are limited to ${limit}. Remove one first.`,
    plugin_in_use: (name: string) =>
      `The plugin ${name} has yet to resume a source that it paused, so it stays. "bkp status" names the source.`,
    fixture_invalid: (file: string, cause: string) => `The fixture ${file} cannot be used: ${cause}.`,
    settings_invalid: (where: string) => `The settings in ${where} are not a JSON object.`,
    settings_inline: () =>
      '--config takes a file, or "-" for standard input, since every user can read a command line.',
    source_name_invalid: (cause: string) => `The source's name ${cause}.`,
    source_busy: (name: string) =>
      `The source ${name} is being backed up or restored already. If this is another source, give it a --name.`,
    source_without_snapshot: (name: string) =>
      `The source ${name} has no complete snapshot here. Give its --name, or a snapshot's id.`,
  },
  { permanent: true },
);
