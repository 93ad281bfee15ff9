import type { BkpError } from '../../shared/coded-error.js';
import type { Count } from '../capacity/listing.js';
import type { Context } from '../context.js';
import { errors } from '../errors.js';
import { readPlatformSettings, type PlatformSettings } from '../fleet/platform-settings.js';
import type { Reserve } from './reserve.js';

/** What one device may store, where it differs from the platform's default. */
export interface OwnQuota {
  quota_bytes?: number | null;
  quota_objects?: number | null;
}

/** The part of a repository's record that its device's quota rests on. */
export interface QuotaFields {
  /** Of all packs that were ever signed for it. */
  signed?: Count;
  /** What the newest consolidated sample found, and where `signed` stood when its walk began. */
  counted?: { found: Count; signed: Count };
  /** The last pack that there was no room for. */
  quota_refusal?: { at: Date; message: string };
}

export const NOTHING: Count = { bytes: 0, objects: 0 };

export function quotaInForce(device: OwnQuota | null, settings: PlatformSettings): Count {
  return {
    bytes: device?.quota_bytes ?? settings.device_quota_bytes,
    objects: device?.quota_objects ?? settings.device_quota_objects,
  };
}

/** What the newest sample found, and every pack signed since, whether or not it was sent or committed. */
export function usageOf(record: QuotaFields | null): Count {
  const used = (unit: 'bytes' | 'objects'): number =>
    (record?.counted?.found[unit] ?? 0) +
    (record?.signed?.[unit] ?? 0) -
    (record?.counted?.signed[unit] ?? 0);
  return { bytes: used('bytes'), objects: used('objects') };
}

/**
 * Counts a pack against its device's quota, or refuses it. A conditional update decides, so no coordinator can
 * race past it.
 */
export async function claimDeviceQuota(
  context: Context & { reserve: Pick<Reserve, 'hasRoomFor'> },
  _id: string,
  bytes: number,
): Promise<void> {
  const { db, clock, reserve } = context;
  const [device, record, settings] = await Promise.all([
    db.devices.findOne({ _id }, { projection: { quota_bytes: 1, quota_objects: 1 } }),
    db.repositories.findOne({ _id }, { projection: { signed: 1, counted: 1 } }),
    readPlatformSettings(context),
  ]);
  const quota = quotaInForce(device, settings);
  const { found, signed: before } = record?.counted ?? { found: NOTHING, signed: NOTHING };
  const since = (record?.signed?.bytes ?? 0) - before.bytes;

  async function refuse(refusal: BkpError): Promise<never> {
    await db.repositories.updateOne(
      { _id },
      { $set: { quota_refusal: { at: clock.now(), message: refusal.message } } },
    );
    throw refusal;
  }

  // The default is more than many a storage holds. There, a device leaves the others as much as it takes in a day.
  const takesOverHalf = typeof device?.quota_bytes !== 'number' && !(await reserve.hasRoomFor(since + bytes));
  if (takesOverHalf && (await db.devices.findOne({ _id: { $ne: _id }, deleted: false })))
    return refuse(errors.device_share_reached());

  const fits = (unit: 'bytes' | 'objects', amount: number): object => ({
    $lte: [{ $ifNull: [`$signed.${unit}`, 0] }, before[unit] + quota[unit] - found[unit] - amount],
  });
  const { matchedCount } = await db.repositories.updateOne(
    { _id, $expr: { $and: [fits('bytes', bytes), fits('objects', 1)] } },
    { $inc: { 'signed.bytes': bytes, 'signed.objects': 1 } },
  );
  if (matchedCount > 0) return;
  const used = usageOf(await db.repositories.findOne({ _id }, { projection: { signed: 1, counted: 1 } }));
  const unit = used.objects >= quota.objects ? 'objects' : 'bytes';
  return refuse(errors.device_quota_reached(quota[unit], unit));
}

/** For a pack that was claimed, and then refused for another reason. */
export async function releaseDeviceQuota({ db }: Context, _id: string, bytes: number): Promise<void> {
  await db.repositories.updateOne({ _id }, { $inc: { 'signed.bytes': -bytes, 'signed.objects': -1 } });
}

/** After a quota was changed. A device that still has no room is soon refused again. */
export async function forgetRefusals({ db }: Context, which: { _id?: string }): Promise<void> {
  await db.repositories.updateMany(
    { ...which, 'quota_refusal.at': { $exists: true } },
    { $unset: { quota_refusal: true } },
  );
}
