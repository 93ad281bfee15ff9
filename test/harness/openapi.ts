/** Requests built from the served OpenAPI document, so that a test can walk routes that it has never heard of. */

interface Schema {
  type?: string | string[];
  enum?: unknown[];
  const?: unknown;
  format?: string;
  minimum?: number;
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  anyOf?: Schema[];
  oneOf?: Schema[];
}

interface DocumentedOperation {
  parameters: { name: string; in: 'path' | 'query'; required: boolean; schema: Schema }[];
  requestBody?: { content: Record<string, { schema: Schema }> };
  /** Null for a route that signs in. */
  'x-permission': string | null;
  'x-reach'?: 'tenant' | 'platform';
  'x-only'?: 'people' | 'people and the admin token';
  'x-audited': boolean;
}

export interface OpenApiDocument {
  paths: Record<string, Record<string, DocumentedOperation>>;
}

export interface Operation extends DocumentedOperation {
  method: string;
  path: string;
  /** All that a request can carry, as one object with `path`, `query` and `body`. */
  input: Schema;
}

/** Gives a field's value, or undefined to leave it to the schema. A field is named as in `body.to_device`. */
export type Values = (field: string) => unknown;

export function operationsOf({ paths }: OpenApiDocument): Operation[] {
  return Object.entries(paths).flatMap(([path, operations]) =>
    Object.entries(operations).map(([method, operation]) => {
      const parameters = (place: string): Schema => {
        const found = operation.parameters.filter((parameter) => parameter.in === place);
        return {
          properties: Object.fromEntries(found.map(({ name, schema }) => [name, schema])),
          required: found.filter(({ required }) => required).map(({ name }) => name),
        };
      };
      const body = operation.requestBody?.content['application/json']?.schema;
      const properties = { path: parameters('path'), query: parameters('query'), ...(body && { body }) };
      const input = { properties, required: Object.keys(properties) };
      return { ...operation, method: method.toUpperCase(), path, input };
    }),
  );
}

/** Every field that takes free text, and so could name a record. */
export function textFieldsOf(schema: Schema, field = ''): string[] {
  const inner = [...(schema.anyOf ?? schema.oneOf ?? []), ...(schema.items ? [schema.items] : [])];
  const isText = [schema.type].flat().includes('string') && !schema.enum && !schema.const && !schema.format;
  const fields = [
    ...(isText ? [field] : []),
    ...inner.flatMap((choice) => textFieldsOf(choice, field)),
    ...Object.entries(schema.properties ?? {}).flatMap(([name, child]) =>
      textFieldsOf(child, join(field, name)),
    ),
  ];
  return [...new Set(fields)];
}

/** A request with the fields that are required, and those in `also`. */
export function requestFor({ method, path, input }: Operation, values: Values, also: string[]) {
  function build(schema: Schema, field: string): unknown {
    const choice = (schema.anyOf ?? schema.oneOf)?.[0];
    if (choice) return build(choice, field);
    if (schema.items) return [build(schema.items, field)];
    if (!schema.properties) return values(field) ?? defaultFor(schema);
    const wanted = Object.entries(schema.properties).filter(
      ([name]) =>
        schema.required?.includes(name) || also.some((one) => `${one}.`.startsWith(`${join(field, name)}.`)),
    );
    return Object.fromEntries(wanted.map(([name, child]) => [name, build(child, join(field, name))]));
  }

  const built = build(input, '') as Record<'path' | 'query', Record<string, string>> & { body?: unknown };
  const url = path.replace(/\{(\w+)\}/g, (_, name: string) => encodeURIComponent(built.path[name]!));
  return { method, url: `${url}?${new URLSearchParams(built.query)}`, body: built.body };
}

function defaultFor(schema: Schema): unknown {
  if (schema.format === 'date-time') return new Date(Date.now() + 86_400_000).toISOString();
  if (schema.type === 'boolean') return true;
  return schema.const ?? schema.enum?.[0] ?? Math.max(1, schema.minimum ?? 1);
}

function join(field: string, name: string) {
  return field ? `${field}.${name}` : name;
}
