import pLimit from 'p-limit';
import { newestSample, type Sample } from '../capacity/samples.js';
import type { Context } from '../context.js';
import { recordEndedRuns } from './last-run.js';
import { keysOf, STATES, type State } from './state.js';
import type { Tenant } from './tenants.js';

const PARALLEL_CUSTOMERS = 8;

export interface TenantOverview {
  tenant: Tenant;
  devices: Record<State | 'total', number>;
  sample: Sample | null;
}

/** How each customer's devices stand, and what it occupies. */
export async function overviewOfTenants(context: Context, tenants: Tenant[]): Promise<TenantOverview[]> {
  const [counts, samples] = await Promise.all([
    countByTenant(context, tenants),
    pLimit(PARALLEL_CUSTOMERS).map(tenants, ({ _id }) => newestSample(context, { tenant_id: _id })),
  ]);
  return tenants.map((tenant, place) => {
    const [failing = 0, never_backed_up = 0, stale = 0, compliant = 0] = counts.map((of) =>
      of.get(tenant._id),
    );
    const total = failing + never_backed_up + stale + compliant;
    return {
      tenant,
      devices: { total, failing, never_backed_up, stale, compliant },
      sample: samples[place] ?? null,
    };
  });
}

/** For each state, worst first. It reads only an index. */
async function countByTenant(context: Context, tenants: Tenant[]): Promise<Map<string, number>[]> {
  await recordEndedRuns(context);
  const now = context.clock.now();
  const tenant_id = { $in: tenants.map(({ _id }) => _id) };
  return Promise.all(
    STATES.map(async (state) => {
      const groups = context.db.devices.aggregate<{ _id: string; count: number }>(
        [
          { $match: { tenant_id, state_key: keysOf(state, now) } },
          { $group: { _id: '$tenant_id', count: { $sum: 1 } } },
        ],
        { hint: { tenant_id: 1, state_key: 1 } },
      );
      return new Map((await groups.toArray()).map(({ _id, count }) => [_id, count]));
    }),
  );
}
