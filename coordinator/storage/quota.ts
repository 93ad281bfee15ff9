import { newestSample, type Sample } from '../capacity/samples.js';
import type { Context } from '../context.js';
import { establishSingleton } from '../database/singletons.js';
import { errors } from '../errors.js';
import { readPlatformSettings } from '../fleet/platform-settings.js';
import { getTenant } from '../fleet/tenants.js';

/**
 * Counts a pack against its customer's quota and the platform's, or refuses it. In use are the newest sample's bytes
 * and all that was signed since its walk began. Conditional updates decide, so nobody can race past a quota.
 */
export async function claimQuota(context: Context, tenant_id: string, bytes: number): Promise<void> {
  await claimForCustomer(context, tenant_id, bytes);
  if (await claimForPlatform(context, bytes)) return;
  await context.db.tenants.updateOne({ _id: tenant_id }, { $inc: { signed_bytes: -bytes } });
  throw errors.platform_quota_reached();
}

async function claimForCustomer(context: Context, tenant_id: string, bytes: number): Promise<void> {
  const { tenants } = context.db;
  const counting = { $inc: { signed_bytes: bytes } };
  if ((await tenants.updateOne({ _id: tenant_id, storage_quota_bytes: null }, counting)).matchedCount > 0)
    return;

  const [tenant, sample] = await Promise.all([
    getTenant(context, {}, tenant_id),
    newestSample(context, { tenant_id }),
  ]);
  const quota = tenant.storage_quota_bytes ?? Infinity;
  const { matchedCount } = await tenants.updateOne(
    { _id: tenant_id, signed_bytes: { $lte: mostSigned(quota, sample) - bytes } },
    counting,
  );
  if (matchedCount > 0) return;
  await tenants.updateOne({ _id: tenant_id }, { $set: { refused_bytes: bytes } });
  throw errors.quota_reached(quota);
}

async function claimForPlatform(context: Context, bytes: number): Promise<boolean> {
  const { db } = context;
  const [{ storage_quota_bytes: quota }] = await Promise.all([
    readPlatformSettings(context),
    establishSingleton(db, 'signed_bytes', () => 0),
  ]);
  const most = quota === null ? Infinity : mostSigned(quota, await newestSample(context, {}));
  const { matchedCount } = await db.singletons.updateOne(
    { _id: 'signed_bytes', value: { $lte: most - bytes } },
    [{ $set: { value: { $add: ['$value', bytes] } } }],
  );
  return matchedCount > 0;
}

/** Where the count of signed bytes stands when the quota is used up. */
export function mostSigned(quota: number, sample: Sample | null): number {
  return (sample?.signed_bytes ?? 0) + quota - (sample?.bytes ?? 0);
}
