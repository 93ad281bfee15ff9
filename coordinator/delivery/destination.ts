import { isDeepStrictEqual } from 'node:util';
import type { Collection, Document, Filter, OptionalUnlessRequiredId, WithId } from 'mongodb';
import { z } from 'zod';
import type { Scope } from '../access/principal.js';
import { emailField, isoOrNull, timeField } from '../api/route.js';
import type { Context } from '../context.js';
import { errors } from '../errors.js';
import { getTenant } from '../fleet/tenants.js';

const MOST_RECIPIENTS = 20;
const MOST_PER_CUSTOMER = 10;
const MOST_OF_PLATFORM = 100;

/** What channels and mailings have in common. */
export interface Destination {
  _id: string;
  /** Null for the platform's own. */
  tenant_id: string | null;
  name: string;
  transport: 'email' | 'webhook';
  created_at: Date;
  delivered_at?: Date;
  /** Set until a message reaches all of its recipients. */
  failure?: { since: Date; problem: string };
}

export const recipientsField = z.array(emailField).min(1).max(MOST_RECIPIENTS);

export const destinationView = z.object({
  id: z.string(),
  tenant: z.string().nullable().describe("Null for the platform's own"),
  tenant_name: z.string().nullable(),
  name: z.string(),
  delivered_at: timeField.nullable().describe('When a message last reached it'),
  failure: z.object({ since: timeField, problem: z.string() }).nullable(),
});

export function viewOfDestination(
  destination: Destination & { tenant_name: string | null },
): z.infer<typeof destinationView> {
  const { _id: id, tenant_id: tenant, tenant_name, name, delivered_at, failure } = destination;
  return {
    ...{ id, tenant, tenant_name, name },
    delivered_at: isoOrNull(delivered_at),
    failure: failure ? { ...failure, since: failure.since.toISOString() } : null,
  };
}

/** The channels or the mailings. */
export class Destinations<Kind extends Destination> {
  constructor(
    private readonly context: Context,
    private readonly collection: Collection<Kind>,
    private readonly noun: string,
  ) {}

  async get(scope: Scope, _id: string): Promise<WithId<Kind>> {
    const found = await this.collection.findOne({ ...scope, _id } as Filter<Kind>);
    if (!found) throw errors.not_found(this.noun);
    return found;
  }

  async add(destination: Kind): Promise<void> {
    const { _id, tenant_id } = destination;
    if (tenant_id !== null && (await getTenant(this.context, {}, tenant_id)).retired_at)
      throw errors.tenant_retired();
    const most = tenant_id === null ? MOST_OF_PLATFORM : MOST_PER_CUSTOMER;
    // Counted afterwards, so that requests which race cannot pass the limit together.
    await this.collection.insertOne(destination as OptionalUnlessRequiredId<Kind>);
    if ((await this.collection.countDocuments({ tenant_id } as Filter<Kind>)) <= most) return;
    await this.collection.deleteOne({ _id } as Filter<Kind>);
    throw errors.too_many_destinations(this.noun, most);
  }

  /** Any change but a new name may be the cure, so its failure is forgotten. What waits is tried again at once. */
  async change(before: Kind, fields: Partial<Kind>): Promise<void> {
    const { _id, name } = before;
    const { db, clock } = this.context;
    const mayCure = !isDeepStrictEqual({ ...before, ...fields, name }, before);
    const changes: Document = { $set: fields, ...(mayCure && { $unset: { failure: true } }) };
    await this.collection.updateOne({ _id } as Filter<Kind>, changes);
    await db.deliveries.updateMany(
      { destination_id: _id, state: 'pending' },
      { $set: { due_at: clock.now() } },
    );
  }

  async remove({ _id }: Destination): Promise<void> {
    await this.collection.deleteOne({ _id } as Filter<Kind>);
    await this.context.db.deliveries.deleteMany({ destination_id: _id, state: 'pending' });
  }
}
