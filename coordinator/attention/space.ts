import prettyBytes from 'pretty-bytes';
import { DAY } from '../../shared/clock.js';
import type { Scope } from '../access/principal.js';
import { dayOf, newestSample, type Sample } from '../capacity/samples.js';
import { levelOf, type Saturation } from '../capacity/saturation.js';
import { fromNow, type Context } from '../context.js';
import { counted } from '../counted.js';
import { readSingleton } from '../database/singletons.js';
import { readPlatformSettings } from '../fleet/platform-settings.js';
import type { Tenant } from '../fleet/tenants.js';
import { mostSigned } from '../storage/quota.js';
import { platformConcern, type Concern, type Severity } from './concern.js';

/** A quota counts as reached with this share of it left. */
const LAST_SHARE = 0.05;
/** Longer than from one daily backup to the next. */
const REFUSAL_STANDS = 2 * DAY;
/** A date that wavers around a threshold must move this much further off to count as better. */
const SATURATION_SLACK = 1.1;

const SEVERITY_OF = { critical: 'high', warning: 'medium', distant: undefined } as const;

/** `standing` is the severity of the alert that is open for it, if one is. */
export function saturationConcerns(saturation: Saturation | null, standing?: Severity): Concern[] {
  if (!saturation) return [];
  const { days, date, level } = saturation;
  const stillStands =
    standing && level !== 'critical' && SEVERITY_OF[levelOf(days / SATURATION_SLACK)] === standing;
  const severity = stillStands ? standing : SEVERITY_OF[level];
  if (!severity) return [];
  const message = `At its present trend, storage is full in ${counted(Math.floor(days), 'day')}, on ${dayOf(date)}.`;
  return [platformConcern('saturation', severity, message)];
}

export async function quotaConcerns(context: Context, scope: Scope): Promise<Concern[]> {
  const newest = [{ $sort: { sampled_at: -1, _id: -1 } }, { $limit: 1 }];
  const limited = context.db.tenants.aggregate<Tenant & { storage_quota_bytes: number; samples: Sample[] }>([
    {
      $match: {
        ...(scope.tenant_id !== undefined && { _id: scope.tenant_id }),
        storage_quota_bytes: { $type: 'number' },
        retired_at: { $exists: false },
      },
    },
    {
      $lookup: {
        from: 'samples',
        localField: '_id',
        foreignField: 'tenant_id',
        pipeline: newest,
        as: 'samples',
      },
    },
  ]);
  const concerns = scope.tenant_id === undefined ? await platformQuota(context) : [];
  for await (const { _id, storage_quota_bytes: quota, signed_bytes, refused_bytes, samples } of limited) {
    const message = describeQuota(quota, mostSigned(quota, samples[0] ?? null) - signed_bytes, refused_bytes);
    if (message)
      concerns.push({ ...platformConcern('quota', 'high', message), key: `quota:${_id}`, tenant_id: _id });
  }
  return [...concerns, ...(await deviceQuotas(context, scope))];
}

/** The refusal is the coordinator's own, so it shows whether or not the device owns up to it. */
async function deviceQuotas({ db, clock }: Context, scope: Scope): Promise<Concern[]> {
  const refused = db.repositories.find(
    { ...scope, 'quota_refusal.at': { $gt: fromNow(clock, -REFUSAL_STANDS) } },
    { projection: { tenant_id: 1, quota_refusal: 1 } },
  );
  return (await refused.toArray()).map(({ _id, tenant_id, quota_refusal }) => ({
    ...platformConcern('quota', 'high', quota_refusal!.message),
    key: `quota:${_id}`,
    tenant_id,
    device_id: _id,
  }));
}

async function platformQuota(context: Context): Promise<Concern[]> {
  const { storage_quota_bytes: quota } = await readPlatformSettings(context);
  if (quota === null) return [];
  const [sample, signed = 0] = await Promise.all([
    newestSample(context, {}),
    readSingleton(context.db, 'signed_bytes'),
  ]);
  const message = describeQuota(quota, mostSigned(quota, sample) - signed);
  return message ? [platformConcern('quota', 'high', message)] : [];
}

/** Undefined while there is room. Backups stop short of the quota itself, at the first pack that does not fit. */
function describeQuota(quota: number, room: number, refusedBytes = 0): string | undefined {
  if (room > quota * LAST_SHARE && room >= refusedBytes) return undefined;
  const [left, all] = [Math.max(0, room), quota].map((bytes) => prettyBytes(bytes));
  return `The storage quota of ${all} has ${left} left. Backups that do not fit fail.`;
}
