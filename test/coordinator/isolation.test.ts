import { randomBytes } from 'node:crypto';
import { Validator } from '@seriousme/openapi-schema-validator';
import { beforeEach, describe, expect, test } from 'vitest';
import { openApiDocument } from '../../coordinator/api/openapi.js';
import { ROUTES } from '../../coordinator/api/server.js';
import { MINUTE } from '../../shared/clock.js';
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
import { signedInPerson } from '../harness/person.js';
import { until } from '../harness/processes.js';
import { ALSO_NEEDED, furnish, PLAIN, REFERENCES, type Customer, type Records } from './isolation-fields.js';

const rig = useRig();
const document = JSON.parse(JSON.stringify(openApiDocument(ROUTES))) as OpenApiDocument;
const operations = operationsOf(document).map((one) => [`${one.method} ${one.path}`, one] as const);

/** One for the token to probe and one for the session, since a probe may use up a name. */
let theirs: Customer;
let theirsToo: Customer;
/** The customers that the tests act as: one that only reads, and one for each route that may change it. */
let reader: Customer;
const actors = new Map<Operation, Customer>();
let viewers: { tokens: CoordinatorApi[]; people: CoordinatorApi[] };
/** As the last test left it. */
let lastSeen: string[];

// Scripted agents can only be made within a test, so the first one to run makes these for all.
beforeEach(async () => {
  if (theirs) return;
  // All at once, since each mostly waits for the coordinator's next sweep.
  [theirs, theirsToo, reader] = await Promise.all([
    furnish(rig),
    furnish(rig),
    furnish(rig),
    ...operations
      .filter(([, one]) => mayChange(one))
      .map(async ([, one]) => actors.set(one, await furnish(rig))),
  ]);
  viewers = { tokens: [], people: [] };
  for (const tenant of [null, theirs.records.tenants]) {
    const viewer = { name: 'a', role: 'viewer', tenant } as const;
    const { token } = await rig.api.post<{ token: string }>('/api/tokens', viewer);
    viewers.tokens.push(new CoordinatorApi(rig.api.url, token));
    viewers.people.push((await signedInPerson(rig.api, viewer)).api);
  }
  // Until its dropped link is noticed, a device would change by itself.
  for (const { records } of [theirs, theirsToo, reader, ...actors.values()]) {
    await until(
      async () => !(await rig.api.get<{ online: boolean }>(`/api/devices/${records.devices}`)).online,
    );
  }
  // The start-up sample must not land in the middle of a comparison.
  await sample(rig.api);
  lastSeen = await othersData();
}, 10 * MINUTE);

/** A route that a customer's admin can call, and that is not a read. */
function mayChange(operation: Operation) {
  return operation.method !== 'GET' && operation['x-audited'] && operation['x-reach'] === 'tenant';
}

/** The database, but for the audit log, the counts of changes and guesses, and the customers that the tests act as. */
async function othersData() {
  const { audit, self_backup, guesses, devices } = rig.context.db;
  const counters: unknown[] = [audit, self_backup, guesses];
  const collections = Object.values(rig.context.db).filter((one) => !counters.includes(one));
  const tenants = [reader, ...actors.values()].map(({ records }) => records.tenants);
  const ours = [...tenants, ...(await devices.distinct('_id', { tenant_id: { $in: tenants } }))];
  // The query only spares the work: it leaves out nothing that the filter would keep.
  const query = { _id: { $nin: ours }, tenant_id: { $nin: tenants } };
  const pipeline = [{ $match: query }];
  const [first, ...rest] = collections;
  const unions = rest.map(({ collectionName: coll }) => ({ $unionWith: { coll, pipeline } }));
  return (await first!.aggregate([...pipeline, ...unions], { batchSize: 10_000 }).toArray())
    .map((record) => JSON.stringify(record))
    .filter((text) => !ours.some((id) => text.includes(id)))
    .sort();
}

async function expectOthersUnchanged() {
  const before = lastSeen;
  lastSeen = await othersData();
  expect(lastSeen).toEqual(before);
}

/** Which record a field names, null for a plain field, and undefined for one that nobody has classified. */
function referenceOf({ path }: Operation, field: string): keyof Records | null | undefined {
  const [, ...names] = field.split('.');
  if (field === 'path.id')
    return Object.keys(theirs.records).find((key) => key === path.split('/')[2]) as keyof Records;
  if (field in REFERENCES) return REFERENCES[field];
  return names.some((name) => name in PLAIN) ? null : REFERENCES[names.at(-1)!];
}

/** Callers choose these, so another customer's is free for them to use. */
function isChosen(reference: keyof Records | null | undefined) {
  return reference === 'name' || reference === 'email';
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
    if (isChosen(reference))
      return swapped[field] ?? `${randomBytes(12).toString('hex')}-${records[reference]}`;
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

  /** Sends each of another customer's ids, and requires the answer that an unknown id gets. */
  async function probe(api: CoordinatorApi, records: Records, foreigners: Records, fixed = {}) {
    const answers: { status: number; text: string }[] = [];
    for (const field of fields) {
      const reference = referenceOf(operation, field);
      if (!reference || field in fixed || (api === rig.api && isChosen(reference))) continue;
      const foreign = foreigners[reference];
      const unknown = foreign.slice(0, -6) + randomBytes(3).toString('hex');
      const answer = await send(api, operation, records, { ...fixed, [field]: foreign });
      answers.push({ ...answer, text: answer.text.replaceAll(foreign, '') });
      // A cursor is only a position, so any two give different pages.
      if (field === 'query.cursor') continue;
      const control = await send(api, operation, records, { ...fixed, [field]: unknown });
      expect({ field, ...essenceOf(answer, foreign) }).toEqual({ field, ...essenceOf(control, unknown) });
    }
    return answers;
  }

  test("shows one customer nothing of another's, not even that it exists, and changes none of it", async () => {
    const { records, admin, person } = actors.get(operation) ?? reader;
    const isOpen = operation['x-permission'] === null;
    const forTokens = !isOpen && !operation['x-only'];

    const byToken = await probe(admin, records, theirs.records);
    const bySession = await probe(person, records, theirsToo.records);
    const statuses = (answers: typeof byToken) => answers.map(({ status }) => status);
    expect(statuses(byToken)).toEqual(statuses(bySession).map((status) => (forTokens ? status : 403)));
    const answers = [...byToken, ...bySession];
    // ?tenant= confines the platform's own tokens in the same way.
    if (operation['x-reach'] === 'tenant') {
      answers.push(...(await probe(rig.api, records, theirs.records, { 'query.tenant': records.tenants })));
    }

    // With the customer's own ids the same request works, so the refusals above were not for its form.
    const callers = !forTokens ? [person] : actors.has(operation) ? [admin] : [admin, person];
    for (const caller of callers) {
      const own = await send(caller, operation, records);
      answers.push(own);
      if (operation['x-reach'] === 'platform') expect(own.status).toBe(403);
      else expect(isOpen ? [200, 401, 409] : [200, 201, 202, 204, 409], own.text).toContain(own.status);
    }

    const seen = answers.map(({ text }) => text).join();
    const secrets = [theirs, theirsToo].flatMap((customer) => Object.values(customer.records));
    expect(secrets.filter((value) => seen.includes(value))).toEqual([]);
    await expectOthersUnchanged();
  });

  test('lets a viewer change nothing, and see no files or keys', async () => {
    // People of any role sign in and look after their own account.
    const isOpen = operation['x-permission'] === null;
    const isOwnBusiness = isOpen || operation['x-only'] === 'people';
    for (const viewer of [...viewers.tokens, ...(isOwnBusiness ? [] : viewers.people)]) {
      const { status } = await send(viewer, operation, theirs.records);
      const isForAll = isOpen ? operation.method === 'GET' : operation['x-permission'] === 'status:read';
      if (operation['x-audited'] || !isForAll) expect(status).toBe(403);
    }
    await expectOthersUnchanged();
  });
});
