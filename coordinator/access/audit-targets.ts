import type { Context } from '../context.js';
import type { AuditEntry } from './audit.js';
import type { Scope } from './principal.js';

/**
 * The present names of what these entries were about, by id. Only those within `scope`: a refused request can have
 * named another customer's record.
 */
export async function namesOfTargets(
  { db }: Context,
  scope: Scope,
  entries: AuditEntry[],
): Promise<Map<string | null, string>> {
  const ids = [...new Set(entries.flatMap(({ target }) => target ?? []))];
  const customers = ids.filter((id) => id === (scope.tenant_id ?? id));
  const [owned, options] = [{ ...scope, _id: { $in: ids } }, { projection: { name: 1 } }];
  const found = await Promise.all([
    db.tenants.find({ _id: { $in: customers } }, options).toArray(),
    db.devices.find(owned, options).toArray(),
    db.profiles.find(owned, options).toArray(),
    db.people.find(owned, options).toArray(),
    db.tokens.find(owned, options).toArray(),
  ]);
  return new Map(found.flat().map(({ _id, name }) => [_id, name]));
}
