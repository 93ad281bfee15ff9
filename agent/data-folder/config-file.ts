import { errors } from '../../plugins/builtin/data-folder/errors.js';
import { parseConfig, type StandaloneConfig } from '../../plugins/builtin/data-folder/service/config.js';
import { readTextFile } from '../cli/text-file.js';
import type { Flags } from './commands.js';

export function readConfig({ config: path }: Flags): StandaloneConfig {
  if (path === undefined) return parseConfig({});
  const text = readTextFile(path, 'configuration');
  let given: unknown;
  try {
    given = JSON.parse(text);
  } catch (error) {
    // The rest of the parser's message quotes the text, which may hold a secret URL.
    const position = /at position \d+/.exec(String(error))?.[0] ?? '';
    throw errors.config_invalid(`${path} is not JSON ${position}`.trim());
  }
  return parseConfig(given);
}
