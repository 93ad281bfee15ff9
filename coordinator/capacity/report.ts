import pLimit from 'p-limit';
import type { Scope } from '../access/principal.js';
import type { Context } from '../context.js';
import { findPage, type Page, type PageRequest } from '../database/paging.js';
import type { Tenant } from '../fleet/tenants.js';
import { monthlyUsage, type Month, type MonthlyUsage } from './monthly-usage.js';
import { samplesSince } from './samples.js';

const PARALLEL_CUSTOMERS = 8;

export interface CustomerUsage extends MonthlyUsage {
  tenant: string;
  name: string;
  devices: number;
}

/** A line for each customer that existed before the month ended. */
export async function usageReport(
  context: Context,
  scope: Scope,
  month: Month,
  page: PageRequest,
): Promise<Page<CustomerUsage>> {
  const { db, clock } = context;
  const existed = { created_at: { $lt: month.end } };
  async function lineOf({ _id: tenant_id, name, created_at }: Tenant): Promise<CustomerUsage> {
    const [samples, devices] = await Promise.all([
      samplesSince(context, { tenant_id }, month.start, month.end),
      db.devices.countDocuments({ tenant_id, ...existed, deleted_at: { $not: { $lt: month.start } } }),
    ]);
    return { tenant: tenant_id, name, devices, ...monthlyUsage(samples, month, created_at, clock.now()) };
  }

  // Inside `$and`, where the cursor's own condition on the id cannot replace it.
  const visible = scope.tenant_id === undefined ? existed : { ...existed, $and: [{ _id: scope.tenant_id }] };
  const { items, next } = await findPage(db.tenants, visible, page);
  return { items: await pLimit(PARALLEL_CUSTOMERS).map(items, lineOf), next };
}
