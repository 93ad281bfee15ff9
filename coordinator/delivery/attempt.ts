import { messageOf } from '../../shared/coded-error.js';
import { unseal, type Channel, type WebhookChannel } from '../alerts/channels.js';
import type { Tally } from '../alerts/digest.js';
import { viewOfAlert } from '../alerts/view.js';
import { letterOfAlerts } from '../alerts/wording.js';
import type { Context } from '../context.js';
import { readSingleton } from '../database/singletons.js';
import { errors } from '../errors.js';
import { zoneOf } from '../fleet/tenants.js';
import type { MasterKey } from '../keys/master-key.js';
import { complianceLetter, usageLetter } from '../reports/letters.js';
import type { Mailing } from '../reports/mailings.js';
import { DAILY_ALLOWANCE, takeAllowance } from './allowance.js';
import { asHtml, asText, type Letter } from './letter.js';
import { sendMail } from './mail-server.js';
import type { Delivery, Outcome } from './outbox.js';
import { callWebhook } from './webhook.js';

export interface Sender extends Context {
  masterKey: MasterKey;
  /** Where people reach the console, without a final slash, if that is known. */
  consoleUrl: string | undefined;
  /** The private ranges that customers' webhooks may reach. */
  webhookNetworks: string[];
}

/** Tries once. It never rejects, and a customer's outcome says nothing of the platform's own servers. */
export async function attempt(sender: Sender, delivery: Delivery, to: Channel | Mailing): Promise<Outcome> {
  try {
    return await (to.transport === 'webhook'
      ? call(sender, delivery, to)
      : mailInOrder(sender, delivery, to.recipients));
  } catch (error) {
    const cause = messageOf(error);
    sender.log.warn({ delivery: delivery._id, cause }, 'A message could not be sent');
    const detail = delivery.tenant_id === null ? `: ${cause}` : ". The coordinator's log has the cause.";
    return { reached: [], problem: `It could not be sent${detail}` };
  }
}

async function call(sender: Sender, delivery: Delivery, channel: WebhookChannel): Promise<Outcome> {
  const { _id: id, content, created_at, subject: summary, tenant_id: tenant } = delivery;
  const viewOf = ({ count, kinds, items }: Tally): object => ({
    count,
    kinds,
    items: items.map(viewOfAlert),
  });
  const news = content.type === 'alerts' && {
    opened: viewOf(content.digest.opened),
    resolved: viewOf(content.digest.resolved),
  };
  const body = JSON.stringify({
    type: content.type,
    timestamp: created_at,
    data: { summary, tenant, ...news },
  });
  const target = {
    ...unseal(sender.masterKey, channel),
    publicOr: tenant === null ? undefined : sender.webhookNetworks,
  };
  return { reached: [], problem: await callWebhook({ ...target, id, time: sender.clock.now(), body }) };
}

/** Or a recipient who was put off could hear of a recovery first, and of the failure after it. */
async function mailInOrder(sender: Sender, delivery: Delivery, recipients: string[]): Promise<Outcome> {
  const { _id, destination_id, content } = delivery;
  if (content.type !== 'alerts') return mail(sender, delivery, recipients);
  const earlier = await sender.db.deliveries
    .find({ destination_id, state: 'pending', _id: { $lt: _id } }, { projection: { reached: 1 } })
    .toArray();
  const ready = recipients.filter((one) => earlier.every(({ reached }) => reached.includes(one)));
  const outcome = await mail(sender, delivery, ready);
  if (ready.length === recipients.length) return outcome;
  return { reached: outcome.reached, problem: outcome.problem ?? 'It waits behind an earlier message.' };
}

async function mail(sender: Sender, delivery: Delivery, recipients: string[]): Promise<Outcome> {
  const to = [...new Set(recipients)].filter((recipient) => !delivery.reached.includes(recipient));
  if (to.length === 0) return { reached: [], problem: null };
  const server = await readSingleton(sender.db, 'mail_server');
  if (!server) return { reached: [], problem: errors.mail_server_missing().message };
  const putBack = await takeAllowance(sender, delivery.tenant_id, 'emails', to.length);
  if (!putBack)
    return { reached: [], problem: errors.allowance_used(DAILY_ALLOWANCE.emails, 'emails').message };

  let outcome: Outcome | undefined;
  try {
    const letter = await letterOf(sender, delivery);
    const [text, html] = [asText(letter, sender.consoleUrl), asHtml(letter, sender.consoleUrl)];
    const message = {
      id: delivery._id,
      to,
      subject: `[bkp] ${letter.subject}`,
      text,
      html,
      attachments: letter.attachments,
    };
    return (outcome = await sendMail(server, sender.masterKey, message));
  } finally {
    // A failure here must not undo the news that the mail has gone.
    await putBack(to.length - (outcome?.reached.length ?? 0)).catch(() => undefined);
  }
}

async function letterOf(context: Context, { content, tenant_id, subject }: Delivery): Promise<Letter> {
  switch (content.type) {
    case 'alerts':
      return letterOfAlerts(content.digest, await zoneOf(context, tenant_id));
    case 'compliance':
      return complianceLetter(context, tenant_id ?? '');
    case 'usage':
      return usageLetter(context, tenant_id === null ? {} : { tenant_id }, content.month);
    case 'test':
      return {
        subject,
        paragraphs: ['Alerts about backups can reach this address.'],
        sections: [],
        path: '/alerts',
      };
  }
}
