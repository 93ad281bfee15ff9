import { z } from 'zod';
import type { Context } from '../../context.js';

/** So that a list can be shown without a request for each row. */
export const namesView = z.object({ device_name: z.string(), tenant_name: z.string() });

export type Names = z.infer<typeof namesView>;

interface Owned {
  tenant_id: string;
  device_id: string;
}

/** Looks up the names of these records' devices and customers, in two queries. */
export async function namesOf({ db }: Context, records: Owned[]): Promise<(record: Owned) => Names> {
  const among = (key: keyof Owned): { _id: { $in: string[] } } => ({
    _id: { $in: [...new Set(records.map((record) => record[key]))] },
  });
  const options = { projection: { name: 1 } };
  const found = await Promise.all([
    db.devices.find(among('device_id'), options).toArray(),
    db.tenants.find(among('tenant_id'), options).toArray(),
  ]);
  const names = new Map(found.flat().map(({ _id, name }) => [_id, name]));
  return ({ device_id, tenant_id }) => ({
    device_name: names.get(device_id) ?? '',
    tenant_name: names.get(tenant_id) ?? '',
  });
}
