import { DAY, SECOND } from '../../shared/clock.js';
import type { Collections } from './collections.js';

const kept = (days: number): { expireAfterSeconds: number } => ({
  expireAfterSeconds: (days * DAY) / SECOND,
});

/** A device without `review_at` is due for review, so no record has to change. */
export function createAlertIndexes(db: Collections): Promise<unknown> {
  return Promise.all([
    db.devices.createIndexes([{ key: { review_at: 1 } }]),
    db.repositories.createIndexes([
      { key: { 'verification.problem_since': 1 }, sparse: true },
      { key: { problem: 1 }, partialFilterExpression: { problem: { $type: 'string' } } },
    ]),
    db.alerts.createIndexes([
      { name: 'one_open_alert', key: { key: 1 }, unique: true, partialFilterExpression: { open: true } },
      { key: { open: 1, order: 1 } },
      { key: { tenant_id: 1, open: 1, order: 1 } },
      { key: { opened_in: 1 } },
      { key: { resolved_in: 1 }, partialFilterExpression: { open: false } },
      { key: { resolved_at: 1 }, sparse: true, ...kept(90) },
    ]),
    db.deliveries.createIndexes([
      { name: 'one_message_per_occasion', key: { destination_id: 1, occasion: 1 }, unique: true },
      { key: { transport: 1, due_at: 1 }, partialFilterExpression: { state: 'pending' } },
      { key: { destination_id: 1, state: 1 } },
      { key: { tenant_id: 1, _id: 1 } },
      { key: { finished_at: 1 }, ...kept(30) },
    ]),
    db.channels.createIndexes([{ key: { tenant_id: 1, _id: 1 } }]),
    db.mailings.createIndexes([{ key: { tenant_id: 1, _id: 1 } }, { key: { next_at: 1 } }]),
    db.allowances.createIndexes([{ key: { created_at: 1 }, ...kept(2) }]),
  ]);
}
