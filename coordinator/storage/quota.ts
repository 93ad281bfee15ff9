import { newestSample } from '../capacity/samples.js';
import type { Context } from '../context.js';
import { errors } from '../errors.js';
import { getTenant } from '../fleet/tenants.js';

/**
 * Counts a pack against its customer's quota, or refuses it. In use are the newest sample's bytes and all that
 * was signed since its walk began. One conditional update decides, so devices and coordinators cannot race past it.
 */
export async function claimQuota(context: Context, tenant_id: string, bytes: number): Promise<void> {
  const { tenants } = context.db;
  const counting = { $inc: { signed_bytes: bytes } };
  if ((await tenants.updateOne({ _id: tenant_id, storage_quota_bytes: null }, counting)).matchedCount > 0)
    return;

  const [tenant, sample] = await Promise.all([
    getTenant(context, {}, tenant_id),
    newestSample(context, { tenant_id }),
  ]);
  const quota = tenant.storage_quota_bytes ?? Infinity;
  const most = (sample?.signed_bytes ?? 0) + quota - (sample?.bytes ?? 0) - bytes;
  const { matchedCount } = await tenants.updateOne(
    { _id: tenant_id, signed_bytes: { $lte: most } },
    counting,
  );
  if (matchedCount === 0) throw errors.quota_reached(quota);
}
