import type { Scope } from '../access/principal.js';
import type { Context } from '../context.js';
import { newId } from '../database/ids.js';
import { readSingleton } from '../database/singletons.js';
import type { Census } from './census.js';
import type { Count } from './listing.js';

/** What one customer occupied at one time. Samples are kept for good, since bills rest on them. */
export interface Sample extends Count {
  _id: string;
  /** Null for the consolidated figure. */
  tenant_id: string | null;
  /** When the walk began. */
  sampled_at: Date;
  /** The customer's `signed_bytes`, or the platform's, at that time. */
  signed_bytes?: number;
}

/** To be read as a walk begins: what is signed later may be missing from its count. */
export async function signedSoFar(
  { db }: Context,
  { tenant_id }: Scope,
): Promise<Map<string | null, number>> {
  const tenants = db.tenants.find(tenant_id === undefined ? {} : { _id: tenant_id }, {
    projection: { signed_bytes: 1 },
  });
  const signed = new Map<string | null, number>([[null, (await readSingleton(db, 'signed_bytes')) ?? 0]]);
  for await (const { _id, signed_bytes } of tenants) signed.set(_id, signed_bytes);
  return signed;
}

/** Records a finished count of `scope`. The consolidated figure goes last, so whoever sees it sees the rest. */
export async function publishSample(
  { db }: Context,
  scope: Scope,
  { total, prefixes }: Census,
  sampled_at: Date,
  signed: Map<string | null, number>,
): Promise<void> {
  const sampleOf = (tenant_id: string | null, { bytes, objects }: Count): Sample => ({
    _id: newId(),
    tenant_id,
    sampled_at,
    bytes,
    objects,
    signed_bytes: signed.get(tenant_id) ?? 0,
  });
  const customers =
    scope.tenant_id === undefined
      ? await db.tenants.distinct('_id', { created_at: { $lte: sampled_at } })
      : [];
  await db.samples.insertMany([
    ...customers.map((id) => sampleOf(id, prefixes.get(id) ?? { bytes: 0, objects: 0 })),
    sampleOf(scope.tenant_id ?? null, total),
  ]);
}

export function newestSample({ db }: Context, scope: Scope): Promise<Sample | null> {
  return db.samples.findOne({ tenant_id: scope.tenant_id ?? null }, { sort: { sampled_at: -1, _id: -1 } });
}

/** Oldest first. */
export function samplesSince({ db }: Context, scope: Scope, since: Date, before?: Date): Promise<Sample[]> {
  return db.samples
    .find({ tenant_id: scope.tenant_id ?? null, sampled_at: { $gte: since, ...(before && { $lt: before }) } })
    .sort({ sampled_at: 1, _id: 1 })
    .toArray();
}

/** The day in UTC, as `2026-03-31`. */
export function dayOf(time: Date): string {
  return time.toISOString().slice(0, 10);
}
