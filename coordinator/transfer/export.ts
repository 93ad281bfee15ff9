import type { Retention } from '../../shared/retention/policy.js';
import type { Scope } from '../access/principal.js';
import type { Context } from '../context.js';
import { findPage } from '../database/paging.js';
import type { Device } from '../fleet/devices.js';
import { INHERIT } from '../fleet/fields.js';
import { ProfileSet } from '../fleet/profiles.js';
import { unpackSource, type SourceFields } from '../fleet/sources.js';
import { ON_DEMAND } from './cells.js';
import { BYTE_ORDER_MARK, csvRows } from '../../shared/csv.js';
import { pathsCellFor } from './paths.js';
import { FIELDS, type Field } from './sheet.js';

const DEVICES_AT_ONCE = 1000;

/** What was set on a device itself, so that importing it leaves the rest to the profile. Secrets are masked. */
interface ExportedDevice {
  customer: string;
  name: string;
  schedule: string | null;
  staleness_hours: number | null;
  profile: string | null;
  retention: Retention | null;
  sources: SourceFields[];
}

export async function* exportCsv(context: Context, scope: Scope): AsyncGenerator<string> {
  let text = BYTE_ORDER_MARK + csvRows([[...FIELDS]]);
  for await (const batch of exportedDevices(context, scope)) {
    yield text + csvRows(batch.map(cellsOf));
    text = '';
  }
}

export async function* exportJson(context: Context, scope: Scope): AsyncGenerator<string> {
  let count = 0;
  for await (const batch of exportedDevices(context, scope)) {
    yield batch.map((device) => `${count++ === 0 ? '[' : ','}\n${JSON.stringify(device)}`).join('');
  }
  yield count === 0 ? '[]\n' : '\n]\n';
}

async function* exportedDevices(context: Context, scope: Scope): AsyncGenerator<ExportedDevice[]> {
  const { db } = context;
  let cursor: string | undefined;
  do {
    const { items, next } = await findPage(
      db.devices,
      { ...scope, deleted: false },
      { cursor, limit: DEVICES_AT_ONCE },
    );
    const [profiles, tenants] = await Promise.all([
      ProfileSet.load(context, items),
      db.tenants.find({ _id: { $in: items.map(({ tenant_id }) => tenant_id) } }).toArray(),
    ]);
    const names = new Map(tenants.map(({ _id, name }) => [_id, name]));
    const referenceTo = await profileReferences(context, items, profiles);
    yield items.map((device) =>
      exported(device, names.get(device.tenant_id) ?? device.tenant_id, referenceTo(device)),
    );
    cursor = next ?? undefined;
  } while (cursor !== undefined);
}

/** A profile is named, unless it is the platform's and the customer has one of that name, which would win. */
async function profileReferences(
  context: Context,
  devices: Device[],
  profiles: ProfileSet,
): Promise<(device: Device) => string | null> {
  const namesakes = await ProfileSet.load(
    context,
    [],
    devices.flatMap((device) => profiles.of(device)?.name ?? []),
  );
  return (device) => {
    const profile = profiles.of(device);
    if (!profile) return null;
    const meant = namesakes.find(device.tenant_id, profile.name) ?? profile;
    return meant._id === profile._id ? profile.name : profile._id;
  };
}

function exported({ name, own }: Device, customer: string, profile: string | null): ExportedDevice {
  return {
    customer,
    name,
    schedule: own.schedule === undefined && profile !== null ? INHERIT : (own.schedule ?? null),
    staleness_hours: own.staleness_hours ?? null,
    profile,
    retention: own.retention ?? null,
    sources: (own.sources ?? []).map(unpackSource),
  };
}

function cellsOf(device: ExportedDevice): string[] {
  const { customer, name, schedule, staleness_hours, profile, retention, sources } = device;
  const paths = pathsCellFor(sources);
  const cells: Record<Field, string> = {
    customer,
    name,
    schedule: schedule === INHERIT ? '' : (schedule ?? (profile === null ? '' : ON_DEMAND)),
    staleness_hours: String(staleness_hours ?? ''),
    paths: paths ?? '',
    profile: profile ?? '',
    retention: retention ? JSON.stringify(retention) : '',
    sources: paths || sources.length === 0 ? '' : JSON.stringify(sources),
  };
  return FIELDS.map((field) => cells[field]);
}
