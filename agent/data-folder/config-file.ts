import { visit } from 'jsonc-parser';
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
  } catch {
    throw errors.config_invalid(`${path} is not JSON, from line ${firstBadLine(text)}`);
  }
  return parseConfig(given);
}

/** The message of `JSON.parse` gives no line, and quotes the text, which may hold a secret URL. */
function firstBadLine(text: string): number {
  let first: number | undefined;
  visit(text, { onError: (_code, _offset, _length, line) => (first ??= line) }, { disallowComments: true });
  return (first ?? 0) + 1;
}
