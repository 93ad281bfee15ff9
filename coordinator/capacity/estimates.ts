import type { Context } from '../context.js';
import type { Device } from '../fleet/devices.js';
import { readPlatformSettings } from '../fleet/platform-settings.js';
import { effectiveRetention } from '../fleet/retention.js';
import { getTenant } from '../fleet/tenants.js';
import { runsPerMonth } from '../scheduling/occurrences.js';
import { project, type Projection, type RawGrowth, type Terms, type Volumes } from './projection.js';
import type { Dated, RecentFigures } from './recent-figures.js';
import { measureVolumes } from './volumes.js';

/** Small, so that summing a large customer never holds the event loop for long. */
const DEVICES_PER_BATCH = 500;

type Planned = Pick<Device, 'schedule' | 'own' | 'retention'>;

export interface DeviceEstimate {
  terms: Terms;
  /** Absent with too little history. */
  figures?: Volumes & Projection;
}

export interface CustomerEstimate {
  counted: number;
  insufficient: number;
  raw: RawGrowth;
  steadyStateBytes: number;
}

/** For `device` as it is given, which may carry a schedule that is not saved. */
export async function estimateDevice(context: Context, device: Device): Promise<DeviceEstimate> {
  const terms = (await termsFor(context, device.tenant_id))(device);
  const volumes = await measureVolumes(context, device._id);
  return { terms, figures: volumes ? { ...volumes, ...project(volumes, terms) } : undefined };
}

export async function estimateCustomer(
  context: Context & { recentFigures: RecentFigures },
  tenant_id: string,
): Promise<Dated<CustomerEstimate>> {
  const termsOf = await termsFor(context, tenant_id);
  // So that a change of the customer's retention, or of the platform's, shows at once.
  const common = termsOf({ schedule: null, own: {}, retention: null });
  return context.recentFigures.get({ tenant_id }, ['projection', common], () =>
    sumProjections(context, tenant_id, termsOf),
  );
}

async function sumProjections(
  context: Context,
  tenant_id: string,
  termsOf: (device: Planned) => Terms,
): Promise<CustomerEstimate> {
  const raw = { months_1: 0, months_6: 0, months_12: 0 };
  const sum = { counted: 0, insufficient: 0, raw, steadyStateBytes: 0 };
  const devices = context.db.devices
    .find({ tenant_id, deleted: false }, { batchSize: DEVICES_PER_BATCH })
    .project<Planned & Pick<Device, '_id' | 'volumes' | 'last_success_at'>>({
      schedule: 1,
      retention: 1,
      own: { retention: '$own.retention' },
      volumes: 1,
      last_success_at: 1,
    });
  for await (const device of devices) {
    const isUnmeasured = device.volumes === undefined && device.last_success_at !== null;
    const volumes = isUnmeasured ? await measureVolumes(context, device._id) : device.volumes;
    sum[volumes ? 'counted' : 'insufficient']++;
    if (!volumes) continue;
    const projection = project(volumes, termsOf(device));
    for (const span of ['months_1', 'months_6', 'months_12'] as const) raw[span] += projection.raw[span];
    sum.steadyStateBytes += projection.steadyStateBytes;
  }
  return sum;
}

async function termsFor(context: Context, tenantId: string): Promise<(device: Planned) => Terms> {
  const [tenant, platform] = await Promise.all([
    getTenant(context, {}, tenantId),
    readPlatformSettings(context),
  ]);
  const now = context.clock.now();
  const runsOf = new Map<string, number>();
  return (device) => {
    const { schedule } = device;
    if (schedule !== null && !runsOf.has(schedule)) runsOf.set(schedule, runsPerMonth(schedule, now));
    return {
      runsPerMonth: runsOf.get(schedule ?? '') ?? 0,
      retention: effectiveRetention(device, tenant, platform).retention,
      lockFloorDays: platform.lock_floor_days,
    };
  };
}
