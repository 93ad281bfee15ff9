import type { Context } from '../context.js';

export interface Names {
  tenant_name: string | null;
  device_name: string | null;
}

interface Owned {
  tenant_id: string | null;
  device_id?: string | null;
}

/** The names of these items' customers and devices by id, in two queries. */
export async function lookUpNames({ db }: Context, items: Owned[]): Promise<Map<string | null, string>> {
  const among = (field: 'tenant_id' | 'device_id'): { _id: { $in: string[] } } => ({
    _id: { $in: [...new Set(items.flatMap((item) => item[field] ?? []))] },
  });
  const options = { projection: { name: 1 } };
  const records = await Promise.all([
    db.tenants.find(among('tenant_id'), options).toArray(),
    db.devices.find(among('device_id'), options).toArray(),
  ]);
  return new Map(records.flat().map(({ _id, name }) => [_id, name]));
}

/** Adds what people call the customer and the device of each. */
export async function withNames<Item extends Owned>(
  context: Context,
  items: Item[],
): Promise<(Item & Names)[]> {
  const names = await lookUpNames(context, items);
  return items.map((item) => ({
    ...item,
    tenant_name: names.get(item.tenant_id) ?? null,
    device_name: names.get(item.device_id ?? null) ?? null,
  }));
}
