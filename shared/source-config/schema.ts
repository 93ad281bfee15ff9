/** What a setting is for. It decides how a form shows the setting, and what the device's policy must allow. */
export const ROLES = [
  'secret',
  'read_path',
  'write_path',
  'token_file',
  'program',
  'restore_program',
  'command',
  'restore_command',
  'url',
  'host',
] as const;

export type Role = (typeof ROLES)[number];

/** The JSON Schema keyword that gives a string's role. */
export const ROLE_KEYWORD = 'x-bkp-role';

/** A plugin's config schema as JSON Schema 2020-12, with no references. */
export interface ConfigSchema {
  [ROLE_KEYWORD]?: Role;
  default?: unknown;
  properties?: Record<string, Subschema>;
  additionalProperties?: Subschema;
  prefixItems?: Subschema[];
  items?: Subschema;
  anyOf?: Subschema[];
  oneOf?: Subschema[];
  allOf?: Subschema[];
  [keyword: string]: unknown;
}

export type Subschema = ConfigSchema | boolean;

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
