import { STATUS_CODES } from 'node:http';
import { z } from 'zod';
import { VERSION } from '../../shared/version.js';
import { isAudited } from './audited.js';
import { errorBody, MAX_BODY_BYTES } from './failures.js';
import { queryOf } from './register.js';
import type { Declaration } from './route.js';

type JsonSchema = z.core.JSONSchema.BaseSchema;
type Describe = (schema: z.ZodType, io: 'input' | 'output') => JsonSchema;

const JSON_TYPE = 'application/json';
const PATH_PARAMETER = /:(\w+)/g;
const SESSION_SCHEME = {
  type: 'apiKey',
  in: 'cookie',
  name: '__Host-bkp_session',
  description:
    'Named bkp_session without TLS. Signing in, and every request but a GET, also needs "X-Bkp-Console: 1".',
};

/** The OpenAPI 3.1 document, from the very schemas that check requests and shape answers. */
export function openApiDocument(routes: Declaration[]): object {
  const schemas: Record<string, unknown> = {};
  const describe: Describe = (schema, io) => describeSchema(schema, io, schemas);
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) {
    const operations = (paths[route.path.replace(PATH_PARAMETER, '{$1}')] ??= {});
    operations[route.method.toLowerCase()] = operationOf(route, describe);
  }
  const failure = { description: 'A failure', content: jsonContent(describe(errorBody, 'output')) };
  return {
    openapi: '3.1.0',
    info: { title: 'The bkp admin API', version: VERSION },
    security: [{ token: [] }, { session: [] }],
    paths,
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer' }, session: SESSION_SCHEME },
      responses: { failure },
      schemas,
    },
  };
}

function operationOf(route: Declaration, describe: Describe): object {
  const { method, path, summary, permission, reach, body, maxBodyBytes = MAX_BODY_BYTES } = route;
  const words = path.split(/\W+/).slice(2);
  const bodies = Object.entries(route.consumes ?? (body ? { [JSON_TYPE]: body } : {}));
  const content = bodies.map(([type, schema]) => [type, { schema: describe(schema, 'input') }] as const);
  return {
    operationId: [method.toLowerCase(), ...words].join('_'),
    summary,
    tags: words.slice(0, 1),
    'x-permission': permission,
    'x-reach': reach,
    'x-only': route.only,
    ...(permission === null && { security: [] }),
    ...(route.only === 'people' && { security: [{ session: [] }] }),
    'x-audited': isAudited(route),
    parameters: parametersOf(route, describe),
    ...(body && {
      requestBody: {
        description: `At most ${maxBodyBytes} bytes`,
        required: !body.safeParse(undefined).success,
        content: Object.fromEntries(content),
      },
    }),
    responses: { ...responsesOf(route, describe), default: { $ref: '#/components/responses/failure' } },
  };
}

function parametersOf(route: Declaration, describe: Describe): object[] {
  const { properties = {}, required = [] } = describe(queryOf(route), 'input');
  return [
    ...[...route.path.matchAll(PATH_PARAMETER)].map(([, name]) => ({
      name,
      in: 'path',
      required: true,
      schema: { type: 'string' },
    })),
    ...Object.entries(properties).map(([name, schema]) => ({
      name,
      in: 'query',
      required: required.includes(name),
      schema,
    })),
  ];
}

function responsesOf({ status, result, produces, otherResults }: Declaration, describe: Describe): object {
  const responses = Object.entries({ ...otherResults, [status ?? 200]: result }).map(([code, schema]) => {
    const description = STATUS_CODES[code];
    if (code === '204') return [code, { description }] as const;
    const streamed = schema === result && produces && Object.fromEntries(produces.map((type) => [type, {}]));
    return [code, { description, content: streamed || jsonContent(describe(schema, 'output')) }] as const;
  });
  return Object.fromEntries(responses);
}

function jsonContent(schema: JsonSchema): object {
  return { [JSON_TYPE]: { schema } };
}

/** Definitions that a schema refers to move to `shared`, since references resolve from the document's root. */
function describeSchema(
  schema: z.ZodType,
  io: 'input' | 'output',
  shared: Record<string, unknown>,
): JsonSchema {
  const prefix = `s${Object.keys(shared).length}_`;
  const text = JSON.stringify(z.toJSONSchema(schema, { io, unrepresentable: 'any' }));
  const described = JSON.parse(text.replaceAll('"#/$defs/', `"#/components/schemas/${prefix}`)) as JsonSchema;
  for (const [name, definition] of Object.entries(described.$defs ?? {})) shared[prefix + name] = definition;
  return { ...described, $schema: undefined, $defs: undefined };
}
