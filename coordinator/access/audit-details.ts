/** Text is recorded under these names only, so a secret field that is added later stays out by default. */
const PLAIN_FIELDS = new Set([
  ...['id', 'tenant', 'device_id', 'devices', 'to_device', 'profile', 'snapshot', 'source'],
  ...['name', 'email', 'plugin', 'schedule', 'timezone', 'role', 'format'],
  ...['path', 'include', 'target', 'until', 'expires_at'],
  ...['transport', 'recipients', 'host', 'security', 'report', 'every'],
]);
/** A plugin names its own settings, so nothing below these can be judged by its name. */
const OPAQUE_FIELDS = new Set(['config', 'config_json']);

const HIDDEN = '[not recorded]';
const MAX_ITEMS = 20;
const MAX_CHARACTERS = 1000;
const MAX_DEPTH = 5;

/** What a request asked for, as far as it is safe and small enough to keep. */
export function withoutSecrets(value: unknown, field = '', depth = 0): unknown {
  if (OPAQUE_FIELDS.has(field) || depth > MAX_DEPTH || value instanceof Uint8Array) return HIDDEN;
  if (typeof value === 'string') return PLAIN_FIELDS.has(field) ? shorten(value) : HIDDEN;
  if (typeof value !== 'object' || value === null || value instanceof Date) return value;
  if (Array.isArray(value)) {
    const kept = value.slice(0, MAX_ITEMS).map((item) => withoutSecrets(item, field, depth + 1));
    return value.length > MAX_ITEMS ? [...kept, `[and ${value.length - MAX_ITEMS} more]`] : kept;
  }
  return Object.fromEntries(
    Object.entries(value).map(([name, inner]) => [name, withoutSecrets(inner, name, depth + 1)]),
  );
}

function shorten(text: string): string {
  return text.length > MAX_CHARACTERS ? `${text.slice(0, MAX_CHARACTERS)}…` : text;
}
