import pLimit from 'p-limit';
import { newestSample, type Sample } from '../capacity/samples.js';
import type { Context } from '../context.js';
import { rosterOf } from './roster.js';
import type { StateCounts } from './tally.js';
import type { Tenant } from './tenants.js';

const PARALLEL_CUSTOMERS = 8;

export interface TenantOverview {
  tenant: Tenant;
  devices: StateCounts;
  sample: Sample | null;
}

/** How each customer's devices stand, and what it occupies. */
export async function overviewOfTenants(context: Context, tenants: Tenant[]): Promise<TenantOverview[]> {
  const samples = await pLimit(PARALLEL_CUSTOMERS).map(tenants, ({ _id }) =>
    newestSample(context, { tenant_id: _id }),
  );
  const roster = await rosterOf(context);
  return tenants.map((tenant, place) => ({
    tenant,
    devices: { ...roster.tallyOf({ tenant_id: tenant._id }).states },
    sample: samples[place] ?? null,
  }));
}
