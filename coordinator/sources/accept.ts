import { BkpError, messageOf } from '../../shared/coded-error.js';
import { describeIssues } from '../../shared/schema-issues.js';
import { fitsWithin } from '../../shared/source-config/description.js';
import { markedSettings, type SettingPath } from '../../shared/source-config/marked.js';
import { backupNeeds } from '../../shared/source-config/needs.js';
import type { Context } from '../context.js';
import { errors, kindOf } from '../errors.js';
import type { Source, SourceFields } from '../fleet/sources.js';
import type { MasterKey } from '../keys/master-key.js';
import { BUILTINS, checkerOf, pluginFor, type KnownPlugin, type Owner } from './catalog.js';
import {
  encryptSecrets,
  MASK_PATTERN,
  newMask,
  placeOf,
  secretsOf,
  withEach,
  type Secret,
} from './secrets.js';

/** Checking a reported schema costs its branches times these values, so both are limited. */
const CONFIG_LIMITS = { builtin: { depth: 16, values: 20_000 }, reported: { depth: 16, values: 1000 } };

export type KeyedContext = Context & { masterKey: MasterKey };

/**
 * Checks sources against their plugins' schemas and encrypts their secrets: the only way to make a `Source`.
 * A mask stands for the secret that it replaced in one of the `earlier` sources.
 */
export async function acceptSources(
  context: KeyedContext,
  owner: Owner,
  sources: SourceFields[],
  earlier: Source[] = [],
): Promise<Source[]> {
  const accepted: Source[] = [];
  for (const [index, fields] of sources.entries()) {
    accepted.push(await acceptSource(context, owner, fields, earlier, ['sources', index]));
  }
  return accepted;
}

/** `at` is where the source is in the request, for the messages. */
export async function acceptSource(
  context: KeyedContext,
  owner: Owner,
  fields: SourceFields,
  earlier: Source[],
  at: SettingPath,
): Promise<Source> {
  const refusal = (issues: { path: PropertyKey[]; message: string }[]): Error =>
    errors.invalid_request(
      describeIssues({ issues: issues.map(({ path, message }) => ({ path: [...at, ...path], message })) }),
    );
  const plugin = await pluginFor(context, owner, fields.plugin);
  const limits = CONFIG_LIMITS[plugin?.builtin ? 'builtin' : 'reported'];
  if (!fitsWithin(fields.config, limits)) {
    const message = `may have at most ${limits.values} values, nested at most ${limits.depth} deep`;
    throw refusal([{ path: ['config'], message }]);
  }
  const related = earlier.filter((source) => source.plugin === fields.plugin);

  if (!plugin) {
    // A plugin that has been removed must not keep the rest of the device from being saved.
    const unchanged = related.find(({ config_json }) => config_json === JSON.stringify(fields.config));
    if (unchanged) return { ...unchanged, name: fields.name };
    const builtins = BUILTINS.map(({ name }) => name).join(', ');
    const message = `must be one of ${builtins}, or one that "bkp plugin install" has put on a device of this customer`;
    throw refusal([{ path: ['plugin'], message }]);
  }

  const known = related.flatMap((source) => secretsOf(context.masterKey, source));
  try {
    return pack(context.masterKey, plugin, fields, known, refusal);
  } catch (error) {
    if (plugin.builtin || (error instanceof BkpError && kindOf(error))) throw error;
    const message = `cannot be checked against the schema that the device reported: ${messageOf(error)}`;
    throw refusal([{ path: ['config'], message }]);
  }
}

function pack(
  key: MasterKey,
  plugin: KnownPlugin,
  { name, config: given }: SourceFields,
  known: Secret[],
  refusal: (issues: { path: PropertyKey[]; message: string }[]) => Error,
): Source {
  const marked = markedSettings(plugin.schema, given);
  const secrets = marked
    .filter(({ role, path }) => role === 'secret' && placeOf(given, path))
    .map(({ path, value }) => ({
      ...(known.find(({ mask }) => mask === value) ?? { mask: newMask(), value }),
      path,
    }));

  const config = withEach(given, secrets, 'value');
  if (MASK_PATTERN.test(JSON.stringify(config))) {
    throw refusal([
      { path: ['config'], message: 'holds the mask of a secret from elsewhere. Enter the secret itself' },
    ]);
  }
  const issues = checkerOf(plugin).safeParse(config).error?.issues;
  if (issues) throw refusal(issues.map(({ path, message }) => ({ path: ['config', ...path], message })));

  // From the masked settings, in case a union gives a secret a second role.
  const masked = withEach(given, secrets, 'mask');
  const needs = backupNeeds(markedSettings(plugin.schema, masked));
  return {
    name,
    plugin: plugin.name,
    config_json: JSON.stringify(masked),
    needs: needs.map(({ role, value, port }) => ({ role, value, ...(port !== undefined && { port }) })),
    ...(secrets.length > 0 && { secrets: encryptSecrets(key, secrets) }),
  };
}
