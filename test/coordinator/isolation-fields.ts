/**
 * What the isolation test knows about the API's fields. When it fails for a new route, add to this file:
 * a record to `furnish`, a field that names a record to `REFERENCES`, and any other text field to `PLAIN`.
 */
import { randomUUID } from 'node:crypto';
import { CoordinatorApi, type ApiPage } from '../harness/coordinator-api.js';
import type { Rig } from '../harness/coordinator-rig.js';
import { signedInPerson } from '../harness/person.js';

export type Customer = Awaited<ReturnType<typeof furnish>>;
export type Records = Customer['records'];

/** A customer with one of everything. A key that is a path's subject, as in `/api/devices`, fills its `{id}`. */
export async function furnish(rig: Rig) {
  const name = randomUUID();
  const tenant = (await rig.api.post('/api/tenants', { name })).id;
  const { agent, link, snapshotId } = await rig.backedUpAgent({ tenant });
  link.drop();
  const device = `/api/devices/${agent.deviceId}`;
  await rig.api.call('PATCH', device, { name });
  const token = await rig.api.post<{ id: string; token: string }>('/api/tokens', {
    name,
    role: 'admin',
    tenant,
  });
  const email = `${name}@example.com`;
  const person = await signedInPerson(rig.api, { name, email, tenant });
  const colleague = await signedInPerson(rig.api, { name, tenant });
  const mailed = { name, recipients: [email] };
  const records = {
    name,
    email,
    people: colleague.id,
    sessions: (await person.api.get<ApiPage<{ id: string }>>('/api/sessions')).items[0]!.id,
    tenants: tenant,
    devices: agent.deviceId,
    agents: agent.agentId,
    snapshots: snapshotId,
    tokens: token.id,
    profiles: (await rig.api.post(`/api/profiles?tenant=${tenant}`, { name })).id,
    channels: (await rig.api.post(`/api/channels?tenant=${tenant}`, { ...mailed, transport: 'email' })).id,
    mailings: (await rig.api.post(`/api/mailings?tenant=${tenant}`, { ...mailed, report: 'compliance' })).id,
    // A restore waits for its own agent, and so stays pending whatever becomes of backups.
    jobs: (await rig.api.post(`${device}/restore`, { snapshot: snapshotId })).id,
  };
  return { records, admin: new CoordinatorApi(rig.api.url, token.token), person: person.api };
}

/** Fields that name a record, wherever they appear. */
export const REFERENCES: Record<string, keyof Records> = {
  name: 'name',
  email: 'email',
  search: 'name',
  tenant: 'tenants',
  device_id: 'devices',
  to_device: 'devices',
  devices: 'devices',
  customer: 'name',
  profile: 'profiles',
  profile_id: 'profiles',
  snapshot: 'snapshots',
  base: 'snapshots',
  actor: 'tokens',
  'query.target': 'devices',
  cursor: 'devices',
};

/** Fields that name no record, nor does anything in them, each with a value for where it is required. */
export const PLAIN: Record<string, unknown> = {
  acknowledged: 'true',
  usable: 'true',
  action: 'POST /api/tenants',
  answer: '?code=unknown',
  before: '2999-01-01T00:00:00Z',
  confirm: 'no',
  create_customers: 'false',
  current_password: 'not this one',
  encoding: 'utf-8',
  enroll: 'true',
  from: '2030-01-01',
  host: 'localhost',
  ca: null,
  username: 'bkp',
  recipients: 'it@example.com',
  include: '*',
  note: 'known',
  online: 'false',
  password: 'correct horse battery',
  path: '/',
  paths: '/home',
  proof: 'none',
  q: 'file',
  source: 'home',
  month: '2026-03',
  schedule: '0 2 * * *',
  sources: [],
  target: '/restored',
  timezone: 'Europe/Paris',
  token: 'unknown',
  until: '2999-01-01',
  zone: 'Asia/Tokyo',
};

/** Fields that a route needs although its schema cannot say so. */
export const ALSO_NEEDED: Record<string, string[]> = {};
