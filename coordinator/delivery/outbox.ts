import { DAY, MINUTE, SECOND } from '../../shared/clock.js';
import type { Digest } from '../alerts/digest.js';
import type { Context } from '../context.js';
import { unlessDuplicate } from '../database/failures.js';
import { newId } from '../database/ids.js';
import type { Destination } from './destination.js';

export const DELIVERY_STATES = ['pending', 'delivered', 'failed'] as const;

const FIRST_WAIT = 30 * SECOND;
const LONGEST_WAIT = 30 * MINUTE;
const PERSISTENCE = 3 * DAY;

/** A report is drawn up when it is sent, so the outbox never holds a large one. */
export type Content =
  | { type: 'alerts'; digest: Digest; up_to: number }
  | { type: 'test' }
  | { type: 'compliance' }
  | { type: 'usage'; month: string };

/** One message for one channel or mailing. */
export interface Delivery extends Pick<Destination, 'tenant_id' | 'transport'> {
  _id: string;
  destination_id: string;
  destination_name: string;
  /** A destination gets one message for each. */
  occasion: string;
  subject: string;
  content: Content;
  state: (typeof DELIVERY_STATES)[number];
  attempts: number;
  /** The recipients that have it, and are not sent it again. */
  reached: string[];
  problem: string | null;
  created_at: Date;
  /** While it is pending. */
  due_at?: Date;
  /** Set during an attempt. */
  held_until?: Date;
  finished_at?: Date;
}

/** How one attempt went. */
export interface Outcome {
  reached: string[];
  problem: string | null;
  /** Whether the problem would only come again. */
  final?: boolean;
}

export function deliveryFor(
  { _id, tenant_id, name, transport }: Destination,
  { occasion, subject, content }: Pick<Delivery, 'occasion' | 'subject' | 'content'>,
  now: Date,
): Delivery {
  const addressed = { destination_id: _id, destination_name: name, tenant_id, transport };
  const untried = { attempts: 0, reached: [], problem: null, created_at: now };
  return { _id: newId(), ...addressed, occasion, subject, content, state: 'pending', ...untried };
}

export async function postOnce(
  { db, clock }: Context,
  destination: Destination,
  occasion: string,
  subject: string,
  content: Content,
): Promise<void> {
  const delivery = deliveryFor(destination, { occasion, subject, content }, clock.now());
  await unlessDuplicate(db.deliveries.insertOne({ ...delivery, due_at: clock.now() }));
}

/** When to try again after an attempt, or undefined for never. Alerts that nobody has are never given up. */
export function retryAt(
  { attempts, content, created_at, reached }: Delivery,
  outcome: Outcome,
  now: Date,
): Date | undefined {
  if (outcome.problem === null) return undefined;
  const mustArrive = content.type === 'alerts' && reached.length + outcome.reached.length === 0;
  if (!mustArrive && (outcome.final || now.getTime() - created_at.getTime() >= PERSISTENCE)) return undefined;
  return new Date(now.getTime() + Math.min(FIRST_WAIT * 2 ** (attempts - 1), LONGEST_WAIT));
}
