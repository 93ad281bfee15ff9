import { z } from 'zod';
import { holdsOf, type Hold } from '../../anomaly/holds.js';
import type { Context } from '../../context.js';
import { batchesOf } from '../../database/batches.js';
import { agentsOf, isOnline, workingCopyBytes, type Agent } from '../../fleet/agents.js';
import type { Device } from '../../fleet/devices.js';
import { explain } from '../../fleet/explanation.js';
import { readPlatformSettings, type PlatformSettings } from '../../fleet/platform-settings.js';
import { ProfileSet, type Profile } from '../../fleet/profiles.js';
import { effectiveRetention, RETENTION_SOURCES, retentionSchema } from '../../fleet/retention.js';
import { sourceShape, sourceWarnings, unpackSource } from '../../fleet/sources.js';
import { stalenessOf, TOLERANCE_SOURCES } from '../../fleet/staleness.js';
import { reasonOf, REASONS, SEVERITY, stateOf, STATES } from '../../fleet/state.js';
import type { Tenant } from '../../fleet/tenants.js';
import { describeSchedule } from '../../scheduling/description.js';
import type { Verification } from '../../verification/state.js';
import { isoOrNull, timeField } from '../route.js';
import { anomalyView, viewOfHold } from './anomaly-view.js';
import { proofView, viewOfProof } from './verification.js';

const DEVICES_AT_ONCE = 1000;
const INHERITABLE = ['schedule', 'sources', 'staleness_hours', 'retention'] as const;

export const deviceView = z.object({
  id: z.string(),
  tenant: z.string(),
  tenant_name: z.string(),
  name: z.string(),
  profile: z.string().nullable().describe("Its profile's name"),
  profile_id: z.string().nullable(),
  inherited: z.array(z.enum(INHERITABLE)).describe('The fields that follow the profile'),
  schedule: z.string().nullable().describe("In force: its own, else its profile's. Null: on demand"),
  schedule_description: z.string(),
  next_due_at: timeField.nullable(),
  sources: z.array(sourceShape).describe("In force: its own, else its profile's"),
  source_warnings: z.array(z.object({ source: z.string(), message: z.string() })),
  staleness_hours: z.number().nullable().describe('Its own. `tolerance_hours` is what is in force'),
  retention: retentionSchema.nullable().describe('Its own'),
  effective_retention: retentionSchema.describe('In force'),
  retention_source: z.enum(RETENTION_SOURCES).describe('Whose policy is in force'),
  state: z.enum(STATES),
  severity: z.enum(SEVERITY),
  reason: z.enum(REASONS).nullable().describe('Null for a compliant device'),
  explanation: z.string().describe("The state in a sentence, with dates in the customer's zone"),
  acknowledgement: z
    .object({ until: timeField, note: z.string().nullable(), by: z.string() })
    .nullable()
    .describe('While a known problem is acknowledged. It does not change the state'),
  anomalies: z
    .array(anomalyView)
    .describe('Its sources whose retention is on hold. They do not change the state'),
  cadence_hours: z.number().describe('The median interval between runs'),
  tolerance_hours: z.number().describe('How long it may go without a success'),
  tolerance_source: z.enum(TOLERANCE_SOURCES),
  stale_at: timeField.nullable().describe('Null until its first success'),
  last_success_at: timeField.nullable(),
  ...proofView.shape,
  last_job_id: z.string().nullable().describe('The last backup to succeed or fail'),
  backups_held_at: timeField
    .nullable()
    .describe('Set from a replacement until the device is released. No backup starts meanwhile'),
  agent_id: z.string().nullable(),
  online: z.boolean(),
  working_copy_bytes: z.number().nullable(),
  created_at: timeField,
});

export type DeviceView = z.infer<typeof deviceView>;

interface Surroundings {
  agent: Agent | undefined;
  holds: Hold[];
  profile: Profile | null;
  verification: Verification | undefined;
  tenant: Pick<Tenant, 'name' | 'timezone' | 'retention'>;
  settings: PlatformSettings;
  now: Date;
}

/** In order, with a few queries for each thousand devices. */
export async function describeDevices(context: Context, devices: Device[]): Promise<DeviceView[]> {
  const views: DeviceView[] = [];
  for (const batch of batchesOf(devices, DEVICES_AT_ONCE)) {
    const now = context.clock.now();
    const [holds, agents, profiles, settings, owners] = await Promise.all([
      holdsOf(context, batch),
      agentsOf(context, batch),
      ProfileSet.load(context, batch),
      readPlatformSettings(context),
      context.db.tenants
        .find({ _id: { $in: [...new Set(batch.map(({ tenant_id }) => tenant_id))] } })
        .toArray(),
    ]);
    const projection = {
      'verification.proven_at': 1,
      'verification.read_through_at': 1,
      'verification.damage': 1,
    };
    const records = context.db.repositories.find(
      { _id: { $in: batch.map(({ _id }) => _id) } },
      { projection },
    );
    const proofs = new Map((await records.toArray()).map(({ _id, verification }) => [_id, verification]));
    const tenants = new Map(owners.map((tenant) => [tenant._id, tenant]));
    for (const device of batch) {
      const tenant = tenants.get(device.tenant_id) ?? { name: '', timezone: null, retention: null };
      views.push(
        viewOf(device, {
          agent: agents.get(device._id),
          holds: holds.get(device._id) ?? [],
          profile: profiles.of(device),
          verification: proofs.get(device._id),
          tenant,
          settings,
          now,
        }),
      );
    }
  }
  return views;
}

export async function describeDevice(context: Context, device: Device): Promise<DeviceView> {
  return (await describeDevices(context, [device]))[0] as DeviceView;
}

function viewOf(
  device: Device,
  { agent, holds, profile, verification, tenant, settings, now }: Surroundings,
): DeviceView {
  const { own, acknowledgement } = device;
  const staleness = stalenessOf(device, settings);
  const state = stateOf(device, staleness.stale_at, now);
  const online = agent ? isOnline(agent, now) : false;
  const presence = agent ? (online ? 'online' : 'offline') : 'none';
  const effective = effectiveRetention(device, tenant, settings);
  return {
    id: device._id,
    tenant: device.tenant_id,
    tenant_name: tenant.name,
    name: device.name,
    profile: profile?.name ?? null,
    profile_id: device.profile_id,
    inherited: profile ? INHERITABLE.filter((field) => !(field in own)) : [],
    schedule: device.schedule,
    schedule_description: describeSchedule(device.schedule),
    next_due_at: isoOrNull(device.next_due_at),
    sources: device.sources.map(unpackSource),
    source_warnings: sourceWarnings(device.sources, agent),
    staleness_hours: own.staleness_hours ?? null,
    retention: own.retention ?? null,
    effective_retention: effective.retention,
    retention_source: effective.source,
    state,
    severity: SEVERITY[state],
    reason: reasonOf(device, state, online),
    explanation: explain(
      { ...device, ...staleness, state, agent: presence },
      now,
      tenant.timezone ?? settings.timezone,
    ),
    acknowledgement:
      acknowledgement && acknowledgement.until > now
        ? { ...acknowledgement, until: acknowledgement.until.toISOString() }
        : null,
    anomalies: holds.map(viewOfHold),
    ...staleness,
    stale_at: isoOrNull(staleness.stale_at),
    last_success_at: isoOrNull(device.last_success_at),
    ...viewOfProof(verification),
    last_job_id: device.last_run?.job_id ?? null,
    backups_held_at: isoOrNull(device.backups_held_at),
    agent_id: agent?._id ?? null,
    online,
    working_copy_bytes: agent ? workingCopyBytes(agent) : null,
    created_at: device.created_at.toISOString(),
  };
}

export const countsView = z.object({
  total: z.int(),
  failing: z.int(),
  never_backed_up: z.int(),
  stale: z.int(),
  compliant: z.int(),
  acknowledged: z.int().describe('How many of those that are not compliant are acknowledged'),
});
