import { DateTime } from 'luxon';
import { z } from 'zod';
import { HOUR } from '../../shared/clock.js';
import { isoOrNull, timeField } from '../api/route.js';
import { countsView } from '../api/routes/device-view.js';
import { newestSample } from '../capacity/samples.js';
import type { Context } from '../context.js';
import type { Page } from '../database/paging.js';
import { countDevices, listDevices, type DeviceQuery } from '../fleet/device-lists.js';
import { ageInWords } from '../fleet/explanation.js';
import { staleAtIn, stateOf, STATES } from '../fleet/state.js';
import { getTenant, zoneOf } from '../fleet/tenants.js';

export const complianceLine = z.object({
  device_id: z.string(),
  name: z.string(),
  state: z.enum(STATES),
  last_success_at: timeField.nullable(),
  age_hours: z.number().nullable().describe('Of the last success'),
  age: z.string().nullable().describe('The same in words, such as "3 days ago"'),
  stale_at: timeField.nullable(),
  proven_restorable_at: timeField.nullable(),
  damaged: z.boolean(),
  acknowledged_until: timeField.nullable(),
  error: z.string().nullable().describe("Of a failing device's last run"),
});

export const complianceSummary = z.object({
  tenant: z.string(),
  name: z.string(),
  timezone: z.string().describe("The customer's, else the platform's"),
  generated_at: timeField,
  counts: countsView,
  storage: z
    .object({ bytes: z.number(), sampled_at: timeField })
    .nullable()
    .describe('Occupied, at the newest sample. Null before the first'),
});

export type ComplianceLine = z.infer<typeof complianceLine>;
export type ComplianceSummary = z.infer<typeof complianceSummary>;

export async function summaryOf(context: Context, tenant_id: string): Promise<ComplianceSummary> {
  const [{ name }, timezone, counts, sample] = await Promise.all([
    getTenant(context, {}, tenant_id),
    zoneOf(context, tenant_id),
    countDevices(context, { tenant_id }),
    newestSample(context, { tenant_id }),
  ]);
  const storage = sample && { bytes: sample.bytes, sampled_at: sample.sampled_at.toISOString() };
  return {
    tenant: tenant_id,
    name,
    timezone,
    generated_at: context.clock.now().toISOString(),
    counts,
    storage,
  };
}

/** States and ages are as at `now`, so that all pages of one report agree. */
export async function linesOf(
  context: Context,
  tenant_id: string,
  query: Pick<DeviceQuery, 'sort' | 'cursor' | 'limit'>,
  now: Date,
): Promise<Page<ComplianceLine>> {
  const { items: devices, next } = await listDevices(context, { tenant_id }, query);
  const records = await context.db.repositories
    .find(
      { _id: { $in: devices.map(({ _id }) => _id) } },
      { projection: { 'verification.proven_at': 1, 'verification.damage': 1 } },
    )
    .toArray();
  const proofs = new Map(records.map(({ _id, verification }) => [_id, verification]));

  const items = devices.map((device): ComplianceLine => {
    const { _id, name, last_success_at, last_run, acknowledgement } = device;
    const staleAt = staleAtIn(device.state_key);
    const age = last_success_at && Math.max(0, now.getTime() - last_success_at.getTime());
    return {
      device_id: _id,
      name,
      state: stateOf(device, staleAt, now),
      last_success_at: isoOrNull(last_success_at),
      age_hours: age === null ? null : Math.round((age / HOUR) * 10) / 10,
      age: age === null ? null : ageInWords(age),
      stale_at: isoOrNull(staleAt),
      proven_restorable_at: isoOrNull(proofs.get(_id)?.proven_at),
      damaged: proofs.get(_id)?.damage !== undefined,
      acknowledged_until:
        acknowledgement && acknowledgement.until > now ? acknowledgement.until.toISOString() : null,
      error: last_run?.failure?.message ?? null,
    };
  });
  return { items, next };
}

/** For a file's name. */
export function localDay({ generated_at, timezone }: ComplianceSummary): string {
  return DateTime.fromISO(generated_at, { zone: timezone }).toISODate() ?? '';
}
