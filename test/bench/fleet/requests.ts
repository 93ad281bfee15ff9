import { DAY } from '../../../shared/clock.js';
import { ROUTES } from '../../../coordinator/api/server.js';
import { queryOf } from '../../../coordinator/api/register.js';
import type { Fleet } from './bench.js';

export interface Request {
  method: string;
  /** With `:id` for a record of the path's subject, and `:tenant`, `:device`, `:profile` or `:snapshot`. */
  path: string;
  body?: (round: number) => object;
}

/** Their time follows what a repository or the storage holds, which is timed elsewhere. */
const READS_STORAGE = /\/(entries|search|diff|versions|download|tampering|export|sample|import|copy)\b/;
const NEEDS_CUSTOMER = /\/(projection|compliance)$/;

/** Few enough that the small fleet fills a page too. */
const PAGE = 'limit=20';

const FILTERED = [
  ...['sort=name', 'sort=state', 'state=failing', 'state=stale&sort=name', 'state=stale&sort=created'].map(
    (query) => `devices?${query}&${PAGE}`,
  ),
  `devices?sort=state&tenant=:tenant&${PAGE}`,
  `devices?sort=name&tenant=:tenant&${PAGE}`,
  `devices?profile_id=:profile&${PAGE}`,
  'devices?acknowledged=true&limit=5',
  `devices?acknowledged=false&sort=state&${PAGE}`,
  'devices?name=device-0000000',
  'devices?search=0000000',
  `devices?search=vice&${PAGE}`,
  'agents?search=0000000',
  `agents?online=true&${PAGE}`,
  `agents?online=false&${PAGE}`,
  'devices/counts?tenant=:tenant',
  ...[
    'state=failed',
    'state=running',
    'state=canceled',
    'kind=restore',
    'device_id=:device',
    'tenant=:tenant',
    'tenant=:tenant&state=canceled',
    'tenant=:tenant&kind=restore',
  ].map((query) => `jobs?${query}&${PAGE}`),
  ...['tenant=:tenant', 'target=:device', 'before=2020-01-01', 'since=2999-01-01', 'outcome=refused'].map(
    (query) => `audit?${query}&${PAGE}`,
  ),
  ...[
    'schedules/load',
    'storage/usage',
    'storage/growth',
    'storage/projection',
    'anomalies',
    'attention',
    'alerts',
    'verification/damaged',
    'devices/retired',
    'plugins',
  ].map((path) => `${path}?tenant=:tenant`),
  `reports/compliance?tenant=:tenant&${PAGE}`,
  `alerts?state=resolved&${PAGE}`,
  'schedules/preview?schedule=@daily',
  'storage/estimate?device_id=:device',
];

/** Every route that reads, new ones included, and then the filters that matter. */
export function reads(): Request[] {
  const plain = ROUTES.filter(
    (route) => route.method === 'GET' && !route.produces && queryOf(route).safeParse({}).success,
  )
    .filter((route) => route.permission === null || route.only !== 'people')
    .filter(({ path }) => !READS_STORAGE.test(path) && !NEEDS_CUSTOMER.test(path))
    .map((route) => route.path + (queryOf(route).safeParse({ limit: '20' }).success ? `?${PAGE}` : ''));
  return [...plain, ...FILTERED.map((path) => `/api/${path}`)].map((path) => ({ method: 'GET', path }));
}

function change(line: string, body?: Request['body']): Request {
  const [method, path] = line.split(' ');
  return { method, path: `/api/${path}`, body };
}

const named = (round: number) => ({ name: `Round ${round}` });

/** One round, in this order. A record that is made is the `:id` of those that follow. */
export const CHANGES = [
  change('POST devices/:id/retention/preview'),
  change('PUT devices/:id/snapshots/:snapshot/pin'),
  change('DELETE devices/:id/snapshots/:snapshot/pin'),
  change('POST devices/:id/restore', () => ({ snapshot: 'latest' })),
  change('POST jobs/:id/cancel'),
  change('POST devices/:id/recovery'),
  change('POST devices/:id/anomalies/clear'),
  change('POST agents/:id/revoke'),
  change('PATCH settings', (round) => ({ max_concurrent_runs: 100 + round })),
  change('POST recovery/release'),
  change('POST tokens', (round) => ({ ...named(round), role: 'viewer' })),
  change('DELETE tokens/:id'),
  change('POST people', (round) => ({ email: `round-${round}@example.com`, role: 'viewer' })),
  change('PATCH people/:id', named),
  change('POST people/:id/link'),
  change('DELETE people/:id'),
  change('POST profiles', named),
  change('PATCH profiles/:id', () => ({ schedule: '@daily' })),
  change('DELETE profiles/:id'),
  change('POST devices?tenant=:tenant', named),
  change('PATCH devices/:id', () => ({ schedule: '@daily' })),
  change('POST devices/:id/acknowledgement', () => ({ until: new Date(Date.now() + DAY).toISOString() })),
  change('DELETE devices/:id/acknowledgement'),
  change('POST devices/:id/enrollment'),
  change('POST devices/:id/run'),
  change('POST devices/:id/replace'),
  change('POST devices/:id/release'),
  change('DELETE devices/:id'),
  change('POST devices/:id/reinstate'),
  change('DELETE devices/:id'),
  change('POST devices/:id/purge', (round) => ({ confirm: named(round).name })),
  change('POST tenants', named),
  change('PATCH tenants/:id', () => ({ timezone: 'Europe/Paris' })),
  change('DELETE tenants/:id'),
  change('POST tenants/:id/purge', (round) => ({ confirm: named(round).name })),
  change('POST tenants/:id/reinstate'),
];

/** By the names that paths use. They are of the largest customer, and of its device with 5,000 snapshots. */
export async function idsIn({ db }: Fleet): Promise<Record<string, string>> {
  const {
    _id: device,
    tenant_id: tenant,
    profile_id,
  } = (await db.devices.findOne({ name: 'device-0000000' }))!;
  const { job_id, snapshot_id: snapshot } = (await db.snapshots.findOne({ device_id: device }))!;
  const agent = (await db.agents.findOne({ device_id: device, revoked: false }))!._id;
  const profile = profile_id!;
  return {
    device,
    tenant,
    profile,
    snapshot,
    devices: device,
    tenants: tenant,
    profiles: profile,
    jobs: job_id!,
    agents: agent,
  };
}

export const subjectOf = (path: string) => path.split(/[/?]/)[2];

export function filledIn(path: string, ids: Record<string, string>) {
  return path.replace(/:(\w+)/g, (_, name: string) => ids[name === 'id' ? subjectOf(path) : name]);
}
