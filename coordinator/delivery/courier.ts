import { MINUTE } from '../../shared/clock.js';
import type { Channel } from '../alerts/channels.js';
import { fromNow } from '../context.js';
import { newId } from '../database/ids.js';
import { readSingleton } from '../database/singletons.js';
import { errors } from '../errors.js';
import { whileRenewing } from '../repeat.js';
import type { Mailing } from '../reports/mailings.js';
import { DAILY_ALLOWANCE, takeAllowance } from './allowance.js';
import { attempt, type Sender } from './attempt.js';
import { deliveryFor, retryAt, type Delivery, type Outcome } from './outbox.js';

const LEASE = 2 * MINUTE;
/** Each transport has lanes of its own, so a mail server that hangs holds up no webhook. */
const LANES = { email: 4, webhook: 64 };
const MAX_PROBLEM_LENGTH = 500;

type Transport = keyof typeof LANES;

/** Sends what is in the outbox. A lease on each message keeps other coordinators from sending it too. */
export class Courier {
  private readonly busy = { email: 0, webhook: 0 };
  private readonly underWay = new Set<Promise<unknown>>();

  constructor(private readonly sender: Sender) {}

  /** Starts on all that is due, as far as lanes are free. It does not wait for the messages to arrive. */
  async sendDue(): Promise<void> {
    await Promise.all([this.fill('email'), this.fill('webhook')]);
  }

  /** Sends a message that a person asked for, once, and gives how that went. */
  async sendNow(to: Channel | Mailing, message: Pick<Delivery, 'subject' | 'content'>): Promise<Delivery> {
    const { db, clock } = this.sender;
    if (to.transport === 'email' && !(await readSingleton(db, 'mail_server')))
      throw errors.mail_server_missing();
    if (!(await takeAllowance(this.sender, to.tenant_id, 'tests', 1)))
      throw errors.allowance_used(DAILY_ALLOWANCE.tests, 'messages on request');
    const delivery = deliveryFor(to, { ...message, occasion: newId() }, clock.now());
    const outcome = await attempt(this.sender, delivery, to);
    const ended = { ...delivery, attempts: 1, ...this.after(delivery, outcome, undefined) };
    await db.deliveries.insertOne(ended);
    if (outcome.problem === null) {
      await this.note(delivery, null);
      await db.deliveries.updateMany(
        { destination_id: to._id, state: 'pending' },
        { $set: { due_at: clock.now() } },
      );
    }
    return ended;
  }

  /** Lets the messages that are on their way arrive, so that a restart does not repeat them. */
  async close(): Promise<void> {
    this.busy.email = this.busy.webhook = Infinity;
    await Promise.allSettled(this.underWay);
  }

  private async fill(transport: Transport): Promise<void> {
    while (this.busy[transport] < LANES[transport]) {
      this.busy[transport]++;
      const delivery = await this.claim(transport).finally(() => this.busy[transport]--);
      if (!delivery) return;
      this.busy[transport]++;
      const sending = this.send(delivery)
        .finally(() => {
          this.busy[transport]--;
          this.underWay.delete(sending);
        })
        .then(() => this.fill(transport))
        .catch((error: unknown) => this.sender.log.warn({ err: error }, 'A delivery was cut short'));
      this.underWay.add(sending);
    }
  }

  private claim(transport: Transport): Promise<Delivery | null> {
    const { db, clock } = this.sender;
    const now = clock.now();
    return db.deliveries.findOneAndUpdate(
      { transport, state: 'pending', due_at: { $lte: now }, held_until: { $not: { $gt: now } } },
      { $set: { held_until: fromNow(clock, LEASE) }, $inc: { attempts: 1 } },
      // Fresh messages pass those of dead channels.
      { sort: { attempts: 1, _id: 1 }, returnDocument: 'after' },
    );
  }

  private async send(delivery: Delivery): Promise<void> {
    const { db, clock, log } = this.sender;
    const { _id, attempts, destination_id } = delivery;
    const to =
      (await db.channels.findOne({ _id: destination_id })) ??
      (await db.mailings.findOne({ _id: destination_id }));
    if (!to) return void (await db.deliveries.deleteOne({ _id }));

    const ours = { _id, attempts, held_until: { $exists: true } };
    const renew = (): Promise<unknown> =>
      db.deliveries.updateOne(ours, { $set: { held_until: fromNow(clock, LEASE) } });
    const lease = { name: "a delivery's lease", lasts: LEASE, renew };
    const outcome = await whileRenewing(log, lease, () => attempt(this.sender, delivery, to));
    const $set = this.after(delivery, outcome, retryAt(delivery, outcome, clock.now()));
    await this.note(delivery, $set.problem ?? null);
    await db.deliveries.updateOne(ours, { $set, $unset: { held_until: true } });
  }

  private after({ reached }: Delivery, outcome: Outcome, due_at: Date | undefined): Partial<Delivery> {
    const problem = outcome.problem?.slice(0, MAX_PROBLEM_LENGTH).toWellFormed() ?? null;
    const facts = { reached: [...reached, ...outcome.reached], problem };
    if (due_at) return { ...facts, due_at };
    return {
      ...facts,
      state: problem === null ? 'delivered' : 'failed',
      finished_at: this.sender.clock.now(),
    };
  }

  /** Keeps the last outcome with the channel or mailing. */
  private async note({ destination_id: _id, content }: Delivery, problem: string | null): Promise<void> {
    const { db, clock } = this.sender;
    const update =
      problem === null
        ? { $set: { delivered_at: clock.now() }, $unset: { failure: true as const } }
        : { $set: { 'failure.problem': problem }, $min: { 'failure.since': clock.now() } };
    await (['alerts', 'test'].includes(content.type)
      ? db.channels.updateOne({ _id }, update)
      : db.mailings.updateOne({ _id }, update));
  }
}
