import type { Context } from '../context.js';
import { newId } from '../database/ids.js';
import { withoutSecrets } from './audit-details.js';
import type { Role } from './principal.js';

interface Actor {
  id: string;
  name: string;
  role: Role | null;
}

/** Whoever tried to sign in, and failed. */
export const STRANGER: Actor = { id: 'stranger', name: 'Not signed in', role: null };

export interface AuditEntry {
  _id: string;
  time: Date;
  actor: Actor;
  address: string;
  /** The method and the route, such as `POST /api/devices/:id/restore`. */
  action: string;
  summary: string;
  /** The customer concerned, whose admins can read the entry. */
  tenant_id: string | null;
  /** The id of what was acted on, or was made. */
  target: string | null;
  /** JSON text, so that no key in it can mean anything to MongoDB. */
  details_json: string;
  /** Null while the act is under way, and for good if the coordinator died during it. */
  status: number | null;
  error_code: string | null;
}

type Act = Pick<AuditEntry, 'address' | 'action' | 'summary' | 'tenant_id' | 'target'> & { details: object };
type Outcome = Partial<Pick<AuditEntry, 'status' | 'error_code' | 'tenant_id' | 'target'>> & {
  details?: object;
};

/** Call this before the act, so that nothing happens which the log could not record. */
export async function openAuditEntry(
  { db, clock }: Context,
  { id, name, role }: Actor,
  { details, ...act }: Act,
): Promise<AuditEntry> {
  const entry: AuditEntry = {
    _id: newId(),
    time: clock.now(),
    actor: { id, name, role },
    ...act,
    details_json: JSON.stringify(withoutSecrets(details)),
    status: null,
    error_code: null,
  };
  await db.audit.insertOne(entry);
  return entry;
}

/** Gives each customer an entry for its own part of an act that spanned several. Never fails, as below. */
export async function shareAuditEntry(
  { db, log }: Context,
  entry: AuditEntry,
  detailsByCustomer: Map<string, object>,
): Promise<void> {
  const shares = [...detailsByCustomer].map(([tenant_id, details]) => ({
    ...entry,
    _id: newId(),
    tenant_id,
    details_json: JSON.stringify(withoutSecrets(details)),
  }));
  if (shares.length === 0) return;
  await db.audit.insertMany(shares).catch((error: unknown) => {
    log.error({ err: error, entry: entry._id }, "An entry could not be added to its customers' audit logs");
  });
}

/** Never fails: the act has happened, and its caller must hear how it went. */
export async function closeAuditEntry(
  { db, log }: Context,
  id: string,
  { details, ...outcome }: Outcome,
): Promise<void> {
  const fuller = details && { details_json: JSON.stringify(withoutSecrets(details)) };
  await db.audit.updateOne({ _id: id }, { $set: { ...outcome, ...fuller } }).catch((error: unknown) => {
    log.error({ err: error, entry: id, ...outcome }, 'An outcome could not be added to the audit log');
  });
}
