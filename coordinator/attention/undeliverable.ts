import { MINUTE } from '../../shared/clock.js';
import type { Scope } from '../access/principal.js';
import { fromNow, type Context } from '../context.js';
import type { Destination } from '../delivery/destination.js';
import type { Concern } from './concern.js';

/** A failure that a few retries mend needs nobody's attention. */
const PATIENCE = 15 * MINUTE;

export async function undeliverableConcerns({ db, clock }: Context, scope: Scope): Promise<Concern[]> {
  const failing = { ...scope, 'failure.since': { $lte: fromNow(clock, -PATIENCE) } };
  const [channels, mailings] = await Promise.all([
    db.channels.find(failing).toArray(),
    db.mailings.find(failing).toArray(),
  ]);
  // Without the cause, which can name recipients, and is for admins.
  const concernOf =
    (what: string) =>
    ({ _id, tenant_id, name, failure }: Destination): Concern => ({
      key: `undeliverable:${_id}`,
      kind: 'undeliverable',
      severity: 'medium',
      tenant_id,
      device_id: null,
      message: `${what} ${JSON.stringify(name)} cannot be delivered. Its deliveries give the cause.`,
      since: failure?.since ?? null,
    });
  return [
    ...channels.map(concernOf('Alerts for the channel')),
    ...mailings.map(concernOf('The mailed report')),
  ];
}
