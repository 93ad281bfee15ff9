import { z } from 'zod';
import { DEFAULT_POLICY, refusalOf, type Need } from '../../shared/policy.js';
import { sourceName } from '../../shared/source-config/source-name.js';
import { isBuiltin } from '../sources/catalog.js';
import type { Agent } from './agents.js';

export const MAX_SOURCES = 100;

/** As stored, and as `acceptSources` makes it. */
export interface Source {
  name: string;
  plugin: string;
  /** With a mask for each secret. It is JSON text, so that no key in it can mean anything to MongoDB. */
  config_json: string;
  /** The secrets, encrypted under the master key. */
  secrets?: string;
  /** What a backup of it asks of the device's policy. */
  needs: Need[];
}

export const sourceShape = z.strictObject({
  name: sourceName,
  plugin: z.string().max(100),
  config: z.record(z.string(), z.unknown()).default({}),
});

export type SourceFields = z.infer<typeof sourceShape>;

/** Sources as a client gives them. Pass them through `acceptSources` before they are stored. */
export const sourcesSchema = z
  .array(sourceShape)
  .max(MAX_SOURCES)
  .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, 'each needs a name of its own');

/** Safe to show: its secrets stay masked. */
export function unpackSource({ name, plugin, config_json }: Source): SourceFields {
  return { name, plugin, config: JSON.parse(config_json) as SourceFields['config'] };
}

/** What the device is going to refuse. This only warns: the agent is what enforces its policy. */
export function sourceWarnings(
  sources: Source[],
  agent: Agent | undefined,
): { source: string; message: string }[] {
  // Until it has reported, a device is judged by the policy that it is most likely to have.
  const policy = agent?.policy ?? DEFAULT_POLICY;
  return sources.flatMap(({ name, plugin, needs }) => {
    const messages = new Set(needs.flatMap((need) => refusalOf(policy, need) ?? []));
    if (!isBuiltin(plugin) && !agent?.plugins?.some((installed) => installed.name === plugin)) {
      messages.add(
        `The plugin ${plugin} is not on this device. Its owner can add it with "bkp plugin install".`,
      );
    }
    return [...messages].map((message) => ({ source: name, message }));
  });
}
