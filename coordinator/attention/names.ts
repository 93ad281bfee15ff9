import type { Context } from '../context.js';

export interface Names {
  tenant_name: string | null;
  device_name: string | null;
}

/** Adds what people call the customer and the device of each. */
export async function withNames<Item extends { tenant_id: string | null; device_id?: string | null }>(
  { db }: Context,
  items: Item[],
): Promise<(Item & Names)[]> {
  const among = (field: 'tenant_id' | 'device_id'): { _id: { $in: string[] } } => ({
    _id: { $in: [...new Set(items.flatMap((item) => item[field] ?? []))] },
  });
  const options = { projection: { name: 1 } };
  const records = await Promise.all([
    db.tenants.find(among('tenant_id'), options).toArray(),
    db.devices.find(among('device_id'), options).toArray(),
  ]);
  const names = new Map<string | null, string>(records.flat().map(({ _id, name }) => [_id, name]));
  return items.map((item) => ({
    ...item,
    tenant_name: names.get(item.tenant_id) ?? null,
    device_name: names.get(item.device_id ?? null) ?? null,
  }));
}
