import { randomBytes } from 'node:crypto';
import { Validator } from '@seriousme/openapi-schema-validator';
import { beforeEach, describe, expect, test } from 'vitest';
import { openApiDocument } from '../../coordinator/api/openapi.js';
import { ROUTES } from '../../coordinator/api/server.js';
import { sample } from '../harness/capacity.js';
import { CoordinatorApi } from '../harness/coordinator-api.js';
import { useRig } from '../harness/coordinator-rig.js';
import {
  operationsOf,
  requestFor,
  textFieldsOf,
  type OpenApiDocument,
  type Operation,
} from '../harness/openapi.js';
import { ALSO_NEEDED, furnish, PLAIN, REFERENCES, type Customer, type Records } from './isolation-fields.js';

const rig = useRig();
const document = JSON.parse(JSON.stringify(openApiDocument(ROUTES))) as OpenApiDocument;
const operations = operationsOf(document).map((one) => [`${one.method} ${one.path}`, one] as const);

let theirs: Customer;
let reader: Customer;
let viewers: CoordinatorApi[];
/** The ids of the customers that the tests act as, whose records may change. */
const ourIds: string[] = [];

// Scripted agents can only be made within a test, so the first one to run makes these for all.
beforeEach(async () => {
  if (theirs) return;
  [theirs, reader] = [await furnish(rig), await newCustomer()];
  const viewer = async (tenant: string | null) => {
    const { token } = await rig.api.post<{ token: string }>('/api/tokens', {
      name: 'a',
      role: 'viewer',
      tenant,
    });
    return new CoordinatorApi(rig.api.url, token);
  };
  viewers = [await viewer(null), await viewer(theirs.records.tenants)];
  // The start-up sample must not land in the middle of a comparison.
  await sample(rig.api);
});

async function newCustomer() {
  const customer = await furnish(rig);
  ourIds.push(customer.records.tenants);
  return customer;
}

/** The database, but for the audit log, the count of changes and what belongs to the customers that the tests act as. */
async function othersData() {
  const { audit, self_backup } = rig.context.db;
  const collections = Object.values(rig.context.db).filter((one) => one !== audit && one !== self_backup);
  const devices = await rig.context.db.devices.distinct('_id', { tenant_id: { $in: ourIds } });
  const ours = new RegExp([...ourIds, ...devices].join('|'));
  const all = await Promise.all(collections.map((collection) => collection.find().toArray()));
  return all
    .flat()
    .map((record) => JSON.stringify(record))
    .filter((text) => !ours.test(text))
    .sort();
}

/** Which record a field names, null for a plain field, and undefined for one that nobody has classified. */
function referenceOf({ path }: Operation, field: string): keyof Records | null | undefined {
  const [, ...names] = field.split('.');
  if (field === 'path.id')
    return Object.keys(theirs.records).find((key) => key === path.split('/')[2]) as keyof Records;
  if (field in REFERENCES) return REFERENCES[field];
  return names.some((name) => name in PLAIN) ? null : REFERENCES[names.at(-1)!];
}

/** Sends a request about `records`, in which the `swapped` fields have other values. */
async function send(
  api: CoordinatorApi,
  operation: Operation,
  records: Records,
  swapped: Record<string, string> = {},
) {
  const valueOf = (field: string) => {
    const reference = referenceOf(operation, field);
    if (reference === 'name') return swapped[field] ?? `new ${records.name}`;
    return swapped[field] ?? (reference ? records[reference] : PLAIN[field.split('.').at(-1)!]);
  };
  const needed = ALSO_NEEDED[`${operation.method} ${operation.path}`] ?? [];
  const { method, url, body } = requestFor(operation, valueOf, [...needed, ...Object.keys(swapped)]);
  const response = await api.fetch(method, url, body);
  return { status: response.status, text: await response.text() };
}

/** An answer without what differs between any two: new ids and secrets, and the echo of what was sent. */
function essenceOf({ status, text }: { status: number; text: string }, sent: string) {
  return { status, text: text.replaceAll(sent, 'SENT').replace(/[\w-]{24,}/g, 'ID') };
}

test('the document that is walked is the one that is served, and is valid OpenAPI', async () => {
  expect(await rig.api.get('/api/openapi.json')).toEqual(document);
  const validator = new Validator();
  expect(await validator.validate({ ...structuredClone(document) })).toEqual({ valid: true });
  expect(() => validator.resolveRefs()).not.toThrow();
});

describe.for(operations)('%s', ([, operation]) => {
  const fields = textFieldsOf(operation.input);

  test('has only fields that isolation-fields.ts knows', () => {
    expect(fields.filter((field) => referenceOf(operation, field) === undefined)).toEqual([]);
  });

  test("shows one customer nothing of another's, not even that it exists, and changes none of it", async () => {
    const { records, admin } = operation['x-audited'] ? await newCustomer() : reader;
    const before = await othersData();
    const answers: string[] = [];

    for (const field of fields) {
      const reference = referenceOf(operation, field);
      if (!reference) continue;
      const foreign = theirs.records[reference];
      const unknown = foreign.slice(0, -6) + randomBytes(3).toString('hex');
      const compare = async (api: CoordinatorApi, fixed: Record<string, string>) => {
        const answer = await send(api, operation, records, { ...fixed, [field]: foreign });
        answers.push(answer.text.replaceAll(foreign, ''));
        // A cursor is only a position, so any two give different pages.
        if (field === 'query.cursor') return;
        const control = await send(api, operation, records, { ...fixed, [field]: unknown });
        expect({ field, ...essenceOf(answer, foreign) }).toEqual({ field, ...essenceOf(control, unknown) });
      };
      await compare(admin, {});
      // ?tenant= confines the platform's own tokens in the same way.
      if (operation['x-reach'] === 'tenant' && field !== 'query.tenant' && reference !== 'name') {
        await compare(rig.api, { 'query.tenant': records.tenants });
      }
    }

    // With the customer's own ids the same request works, so the refusals above were not for its form.
    const own = await send(admin, operation, records);
    if (operation['x-reach'] === 'platform') expect(own.status).toBe(403);
    else expect([200, 201, 202, 204, 409], own.text).toContain(own.status);

    const seen = [...answers, own.text].join();
    expect(Object.values(theirs.records).filter((value) => seen.includes(value))).toEqual([]);
    expect(await othersData()).toEqual(before);
  });

  test('lets a viewer change nothing, and see no files or keys', async () => {
    const before = await othersData();
    for (const viewer of viewers) {
      const { status } = await send(viewer, operation, theirs.records);
      if (operation['x-audited'] || operation['x-permission'] !== 'status:read') expect(status).toBe(403);
    }
    expect(await othersData()).toEqual(before);
  });
});
