import type { Collections } from '../database/collections.js';

/** Expiry is judged by the coordinator's clock. MongoDB only clears away what expired a day ago. */
const CLEAR_EXPIRED = { key: { expires_at: 1 }, expireAfterSeconds: 86_400 };

export function createSignInIndexes(db: Collections): Promise<unknown> {
  return Promise.all([
    db.people.createIndexes([
      { key: { email: 1, tenant_id: 1 }, unique: true },
      { key: { tenant_id: 1, _id: 1 } },
      { key: { 'link.hash': 1 }, sparse: true },
      { key: { 'link.made_by': 1 }, sparse: true },
      { key: { 'identity.subject': 1 }, sparse: true },
    ]),
    db.sessions.createIndexes([{ key: { hash: 1 }, unique: true }, { key: { person_id: 1 } }, CLEAR_EXPIRED]),
    db.guesses.createIndexes([CLEAR_EXPIRED]),
  ]);
}
