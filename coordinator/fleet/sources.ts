import { z } from 'zod';
import { builtinSchemas } from '../../plugins/builtin/schemas.js';
import { refusalOf, type Policy } from '../../shared/policy.js';

export const MAX_SOURCES = 100;

/** As stored. The configuration is JSON text, so that no key in it can mean anything to MongoDB. */
export interface Source {
  name: string;
  plugin: string;
  config_json: string;
}

export const sourceShape = z.strictObject({
  name: z
    .string()
    // The name becomes a snapshot tag, and restic splits tags at commas.
    .regex(/^[^\s,\p{C}]([^,\p{C}]{0,98}[^\s,\p{C}])?$/u, 'must be 1 to 100 characters, with no comma'),
  plugin: z.string().max(100),
  config: z.record(z.string(), z.unknown()).default({}),
});

type SourceFields = z.infer<typeof sourceShape>;

const sourceSchema = sourceShape.superRefine(({ plugin, config }, check) => {
  const schema = Object.hasOwn(builtinSchemas, plugin) ? builtinSchemas[plugin] : undefined;
  if (!schema) {
    const message = `must be one of: ${Object.keys(builtinSchemas).join(', ')}`;
    check.addIssue({ code: 'custom', path: ['plugin'], message });
  }
  for (const { path, message } of schema?.safeParse(config).error?.issues ?? []) {
    check.addIssue({ code: 'custom', path: ['config', ...path], message });
  }
});

export const sourcesSchema = z
  .array(sourceSchema)
  .max(MAX_SOURCES)
  .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, 'each needs a name of its own')
  .transform((all) => all.map(packSource));

function packSource({ name, plugin, config }: SourceFields): Source {
  return { name, plugin, config_json: JSON.stringify(config) };
}

export function unpackSource({ name, plugin, config_json }: Source): SourceFields {
  return { name, plugin, config: JSON.parse(config_json) as SourceFields['config'] };
}

const readsPaths = z.object({ paths: z.array(z.string()) });

/** What the device is going to refuse. This only warns: the agent is what enforces its policy. */
export function policyWarnings(sources: Source[], policy: Policy): { source: string; message: string }[] {
  return sources
    .map(unpackSource)
    .flatMap(({ name, config }) =>
      (readsPaths.safeParse(config).data?.paths ?? [])
        .filter((path) => refusalOf(policy, { role: 'read_path', value: path }))
        .map((path) => ({ source: name, message: `The device's policy does not allow reading ${path}.` })),
    );
}
