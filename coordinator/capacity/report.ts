import pLimit from 'p-limit';
import type { Scope } from '../access/principal.js';
import type { Context } from '../context.js';
import { findPage, type Page, type PageRequest } from '../database/paging.js';
import { rosterOf } from '../fleet/roster.js';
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
  // Inside `$and`, where the cursor's own condition on the id cannot replace it.
  const visible = scope.tenant_id === undefined ? existed : { ...existed, $and: [{ _id: scope.tenant_id }] };
  const { items, next } = await findPage(db.tenants, visible, page);
  const roster = await rosterOf(context);
  const counts = new Map(
    items.map(({ _id }) => [_id, roster.tallyOf({ tenant_id: _id }).inMonthOf(month.start)]),
  );

  async function lineOf({ _id: tenant_id, name, created_at }: Tenant): Promise<CustomerUsage> {
    const samples = await samplesSince(context, { tenant_id }, month.start, month.end);
    const devices = counts.get(tenant_id) ?? 0;
    return { tenant: tenant_id, name, devices, ...monthlyUsage(samples, month, created_at, clock.now()) };
  }
  return { items: await pLimit(PARALLEL_CUSTOMERS).map(items, lineOf), next };
}
