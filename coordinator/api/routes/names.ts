import { z } from 'zod';
import { lookUpNames } from '../../attention/names.js';
import type { Context } from '../../context.js';

/** So that a list can be shown without a request for each row. */
export const namesView = z.object({ device_name: z.string(), tenant_name: z.string() });

export type Names = z.infer<typeof namesView>;

interface Owned {
  tenant_id: string;
  device_id: string;
}

export async function namesOf(context: Context, records: Owned[]): Promise<(record: Owned) => Names> {
  const names = await lookUpNames(context, records);
  return ({ device_id, tenant_id }) => ({
    device_name: names.get(device_id) ?? '',
    tenant_name: names.get(tenant_id) ?? '',
  });
}
