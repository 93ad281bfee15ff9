import { isRecord, ROLE_KEYWORD, type ConfigSchema, type Role, type Subschema } from './schema.js';

/** A schema's defaults are repeated for every item of a list, so small inputs could give a vast result. */
const MAX_WORK = 2_000_000;

export type SettingPath = (string | number)[];

/** One use of a marked field in a source's settings. */
export interface MarkedSetting {
  path: SettingPath;
  role: Role;
  value: string;
  /** For a host: the `port` setting beside it. */
  port?: number;
}

/**
 * The marked strings in `config`, defaults included. Every branch of a union counts,
 * so where in doubt a value is treated as a secret, or as needing the policy.
 */
export function markedSettings(schema: ConfigSchema, config: unknown): MarkedSetting[] {
  const found: MarkedSetting[] = [];
  let work = 0;
  const spend = (amount: number): void => {
    if ((work += amount) > MAX_WORK) throw new Error('the settings, with their defaults, are too large');
  };

  function visit(given: Subschema[], written: unknown, path: SettingPath, port?: number): void {
    const schemas = given.flatMap(withBranches);
    spend(given.length + schemas.length);
    if (schemas.length === 0) return;
    for (const value of written === undefined ? defaultsOf(schemas) : [written]) {
      if (typeof value === 'string') {
        const roles = new Set(schemas.flatMap((each) => each[ROLE_KEYWORD] ?? []));
        spend(roles.size * value.length);
        for (const role of roles) found.push({ path, role, value, ...(role === 'host' && { port }) });
      } else if (Array.isArray(value)) {
        value.forEach((item, index) => visit(itemSchemas(schemas, index), item, [...path, index], port));
      } else if (isRecord(value)) {
        const [ownPort] = [value.port, ...defaultsOf(propertySchemas(schemas, 'port'))].filter(isPort);
        const declared = schemas.flatMap(({ properties = {} }) => Object.keys(properties));
        for (const key of new Set([...Object.keys(value), ...declared])) {
          const child = Object.hasOwn(value, key) ? value[key] : undefined;
          visit(propertySchemas(schemas, key), child, [...path, key], ownPort);
        }
      }
    }
  }

  visit([schema], config, []);
  return found;
}

const isPort = (value: unknown): value is number => typeof value === 'number';

function withBranches(schema: Subschema): ConfigSchema[] {
  if (typeof schema === 'boolean') return [];
  const { anyOf = [], oneOf = [], allOf = [] } = schema;
  return [schema, ...[...anyOf, ...oneOf, ...allOf].flatMap(withBranches)];
}

function defaultsOf(schemas: Subschema[]): unknown[] {
  const defaults = schemas.map((schema) => (typeof schema === 'boolean' ? undefined : schema.default));
  // The first only: trying each of them at every level would multiply the work.
  return defaults.filter((value) => value !== undefined).slice(0, 1);
}

function propertySchemas(schemas: ConfigSchema[], key: string): Subschema[] {
  return schemas.map(
    ({ properties = {}, additionalProperties }) =>
      (Object.hasOwn(properties, key) ? properties[key] : additionalProperties) ?? true,
  );
}

function itemSchemas(schemas: ConfigSchema[], index: number): Subschema[] {
  return schemas.map(({ prefixItems, items }) => prefixItems?.[index] ?? items ?? true);
}
