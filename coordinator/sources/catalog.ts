import { z, type ZodType } from 'zod';
import { builtinDescriptions, builtinSchemas } from '../../plugins/builtin/schemas.js';
import {
  MAX_PLUGINS,
  MAX_PLUGINS_LENGTH,
  pluginDescription,
  type PluginDescription,
} from '../../shared/source-config/description.js';
import type { ConfigSchema } from '../../shared/source-config/schema.js';
import type { Scope } from '../access/principal.js';
import type { Context } from '../context.js';

/** How many different reported plugins are listed, or considered for one source. */
const MAX_VARIANTS = 200;

/** A plugin that an agent has reported. The schema is JSON text, so that no key in it can mean anything to MongoDB. */
export interface ReportedPlugin extends Omit<PluginDescription, 'schema'> {
  schema_json: string;
}

export interface KnownPlugin extends PluginDescription {
  builtin: boolean;
}

export const BUILTINS: KnownPlugin[] = builtinDescriptions().map((each) => ({ ...each, builtin: true }));

export const isBuiltin = (name: string): boolean => Object.hasOwn(builtinSchemas, name);

/** The usable part of an agent's report. What is too large or malformed, or poses as a built-in, is left out. */
export function pluginsFrom(descriptionsJson: string[]): ReportedPlugin[] {
  const plugins = new Map<string, ReportedPlugin>();
  let room = MAX_PLUGINS_LENGTH;
  for (const json of descriptionsJson.slice(0, MAX_PLUGINS)) {
    if ((room -= json.length) < 0) break;
    try {
      const { schema, ...facts } = pluginDescription.parse(JSON.parse(json));
      if (!isBuiltin(facts.name)) plugins.set(facts.name, { ...facts, schema_json: JSON.stringify(schema) });
    } catch {
      // The device refused to install such a plugin, so this is not from our agent.
    }
  }
  return [...plugins.values()];
}

/** The different plugins that these agents have, by name, the most widely installed first. */
export async function reportedPlugins(
  { db }: Context,
  agents: Scope & { device_id?: string },
  name?: string,
): Promise<KnownPlugin[]> {
  const groups = await db.agents
    .aggregate<{ _id: ReportedPlugin }>([
      { $match: { ...agents, revoked: false, 'plugins.name': name ?? { $exists: true } } },
      { $unwind: '$plugins' },
      { $match: name === undefined ? {} : { 'plugins.name': name } },
      { $group: { _id: '$plugins', devices: { $sum: 1 } } },
      { $sort: { devices: -1, _id: 1 } },
      { $limit: MAX_VARIANTS },
    ])
    .toArray();
  return groups
    .map(({ _id: { schema_json, ...facts } }) => ({
      ...facts,
      builtin: false,
      schema: JSON.parse(schema_json) as ConfigSchema,
    }))
    .sort((a, b) => a.name.localeCompare(b.name));
}

/** Whose sources are being judged. A device that is not yet saved has no id. */
export interface Owner {
  tenant_id: string;
  device_id?: string;
}

/** The plugin as the device has it, or else as most of the same customer's devices do. */
export async function pluginFor(
  context: Context,
  owner: Owner,
  name: string,
): Promise<KnownPlugin | undefined> {
  if (isBuiltin(name)) return BUILTINS.find((builtin) => builtin.name === name);
  const { tenant_id, device_id } = owner;
  const [own] = device_id === undefined ? [] : await reportedPlugins(context, { tenant_id, device_id }, name);
  return own ?? (await reportedPlugins(context, { tenant_id }, name))[0];
}

/** A built-in's own schema. For any other plugin, what its JSON Schema can tell. */
export function checkerOf({ name, builtin, schema }: KnownPlugin): ZodType {
  if (builtin) return builtinSchemas[name]!;
  // Its own registry, since the global one would keep something of every schema.
  return z.fromJSONSchema(schema as z.core.JSONSchema.JSONSchema, { registry: z.registry() });
}
