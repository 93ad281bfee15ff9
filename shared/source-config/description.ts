import { z } from 'zod';
import { KIB } from '../sizes.js';
import { ROLE_KEYWORD, ROLES, type ConfigSchema, type Subschema } from './schema.js';

/** How many plugins a device may have installed. */
export const MAX_PLUGINS = 32;
/** Of all their descriptions together, as JSON. */
export const MAX_PLUGINS_LENGTH = 256 * KIB;
const MAX_BRANCHES = 200;
const MAX_SCHEMA_LENGTH = 32 * KIB;
/** Of objects and arrays in JSON text, and so about twice what settings can be nested to. */
const MAX_DEPTH = 24;
const MAX_VALUES = 2000;

/** Whether JSON is this small. It stops at the limits, so it is safe on input of any size or depth. */
export function fitsWithin(json: unknown, limits: { depth: number; values: number }): boolean {
  let left = limits.values;
  const fits = (value: unknown, depth: number): boolean =>
    --left >= 0 &&
    (typeof value !== 'object' ||
      value === null ||
      (depth < limits.depth && Object.values(value).every((child) => fits(child, depth + 1))));
  return fits(json, 0);
}

const type = z.enum(['object', 'array', 'string', 'number', 'integer', 'boolean', 'null']);
const literal = z.union([z.string(), z.number(), z.boolean(), z.null()]);
const count = z.int().min(0);
const subschema: z.ZodType<Subschema> = z.lazy(() => z.union([z.boolean(), keywords]));
const subschemas = z.array(subschema).min(1);

// Only these keywords are kept. What is dropped includes all that can make checking slow, or run in
// a browser that draws the form: references, patterns, formats and `uniqueItems`. The device, which has
// the plugin's own schema, still checks everything.
const keywords: z.ZodType<ConfigSchema> = z
  .object({
    [ROLE_KEYWORD]: z.enum(ROLES),
    title: z.string(),
    description: z.string(),
    default: z.json(),
    type: z.union([
      type,
      z
        .array(type)
        .min(1)
        .max(type.options.length)
        .transform((all) => [...new Set(all)]),
    ]),
    enum: z.array(literal),
    const: literal,
    minimum: z.number(),
    maximum: z.number(),
    exclusiveMinimum: z.number(),
    exclusiveMaximum: z.number(),
    minLength: count,
    maxLength: count,
    minItems: count,
    maxItems: count,
    required: z.array(z.string()),
    properties: z.record(z.string(), subschema),
    additionalProperties: subschema,
    prefixItems: subschemas,
    items: subschema,
    anyOf: subschemas,
    oneOf: subschemas,
    allOf: subschemas,
  })
  .partial();

function branchesIn(json: unknown): number {
  if (typeof json !== 'object' || json === null) return 0;
  const own = ([key, value]: [string, unknown]): number =>
    /^(any|one|all)Of$/.test(key) && Array.isArray(value) ? value.length : 0;
  return Object.entries(json).reduce((sum, entry) => sum + own(entry) + branchesIn(entry[1]), 0);
}

/** A config schema from a device, cut down to what is safe to use. */
const untrustedSchema = z
  .unknown()
  .refine((json) => fitsWithin(json, { depth: MAX_DEPTH, values: MAX_VALUES }), {
    message: `must have at most ${MAX_VALUES} values, nested at most ${MAX_DEPTH} deep`,
    abort: true,
  })
  .refine(
    (json) => JSON.stringify(json ?? null).length <= MAX_SCHEMA_LENGTH,
    'must be at most 32 KiB of JSON',
  )
  .pipe(keywords)
  .refine(
    (schema) => branchesIn(schema) <= MAX_BRANCHES,
    `must have at most ${MAX_BRANCHES} branches of unions`,
  )
  .refine(
    (schema) => schema.type === 'object' || !!(schema.oneOf ?? schema.anyOf),
    'must describe an object',
  );

export const pluginName = z
  .string()
  .regex(
    /^[a-z][a-z0-9-]{0,63}$/,
    'must be up to 64 lower-case letters, digits and dashes, starting with a letter',
  );

/** A plugin as it is known without its code. */
export const pluginDescription = z.object({
  name: pluginName,
  /** The version of its package. */
  release: z.string().max(64),
  live_restore: z.boolean(),
  schema: untrustedSchema,
});

export type PluginDescription = z.infer<typeof pluginDescription>;
