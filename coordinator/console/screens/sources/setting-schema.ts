import { isRecord, ROLE_KEYWORD, type ConfigSchema } from '../../../../shared/source-config/schema.js';

export interface SettingProps {
  label: string;
  schema: ConfigSchema;
  required?: boolean;
  /** Undefined: it is not set, so its default holds. */
  value: unknown;
  onChange: (value: unknown) => void;
}

export type Kind =
  'secret' | 'choice' | 'text' | 'number' | 'flag' | 'lines' | 'list' | 'group' | 'table' | 'json';

const ACRONYMS = /\b(tls|ca|url|api|id|ssh|ssl|json)\b/g;

/** As in "TLS CA file" for `tls_ca_file`. */
export function labelOf(key: string, schema: ConfigSchema): string {
  const words =
    textOf(schema.title) ?? key.replaceAll('_', ' ').replace(ACRONYMS, (word) => word.toUpperCase());
  return words.charAt(0).toUpperCase() + words.slice(1);
}

// A device reports its plugins' schemas, so no keyword is taken to have the type that it should.

export function textOf(keyword: unknown): string | undefined {
  return typeof keyword === 'string' ? keyword : undefined;
}

export function numberOf(keyword: unknown): number | undefined {
  return typeof keyword === 'number' ? keyword : undefined;
}

export function listOf(keyword: unknown): unknown[] {
  return Array.isArray(keyword) ? keyword : [];
}

export function schemaOf(keyword: unknown): ConfigSchema {
  return isRecord(keyword) ? keyword : {};
}

/** The control for a setting. It is JSON wherever no other could show the value without changing it. */
export function kindOf(schema: ConfigSchema, value: unknown): Kind {
  const shown = value === undefined ? schema.default : value;
  const holds = (type: string): boolean => shown === undefined || typeof shown === type;
  const choices = listOf(schema.enum);
  switch (schema.type) {
    case 'string':
      if (!holds('string')) return 'json';
      if (schema[ROLE_KEYWORD] === 'secret') return 'secret';
      return choices.length > 0 && choices.every(isLine) ? 'choice' : 'text';
    case 'integer':
    case 'number':
      return holds('number') ? 'number' : 'json';
    case 'boolean':
      return holds('boolean') ? 'flag' : 'json';
    case 'array':
      if (schema.prefixItems || !(shown === undefined || Array.isArray(shown))) return 'json';
      return kindOf(schemaOf(schema.items), undefined) === 'text' && listOf(shown).every(isLine)
        ? 'lines'
        : 'list';
    case 'object':
      if (!(shown === undefined || isRecord(shown))) return 'json';
      return isRecord(schema.properties) ? 'group' : 'table';
    default:
      return 'json';
  }
}

function isLine(item: unknown): boolean {
  return typeof item === 'string' && item !== '' && item === item.trim() && !/[\r\n]/.test(item);
}

/** What an emptied list or table is saved as. Left out, it would bring its default's entries back. */
export function emptied<Empty extends object>(
  { schema, required }: SettingProps,
  empty: Empty,
): Empty | undefined {
  return required || Object.keys(schema.default ?? {}).length > 0 ? empty : undefined;
}
