import { MINUTE } from '../../shared/clock.js';
import { fromNow, type Context } from '../context.js';
import { postOnce } from '../delivery/outbox.js';
import type { Channel } from './channels.js';
import { digestOf } from './digest.js';
import { headlineOf } from './wording.js';

/** After a message, a channel's further news gathers for this long. */
export const GATHERING_TIME = 5 * MINUTE;

/** Puts one message in the outbox for each channel that has news and is ready for it. */
export async function tellChannels(context: Context, pass: number): Promise<void> {
  const { db, clock } = context;
  const ready = db.channels.find({
    $expr: { $gt: ['$news_in', '$told_up_to'] },
    told_at: { $not: { $gt: fromNow(clock, -GATHERING_TIME), $lte: fromNow(clock, GATHERING_TIME) } },
  });
  for (const channel of await ready.toArray()) {
    // Behind a message that has reached nobody yet, news gathers too. So a dead channel holds one message.
    const waiting = await db.deliveries.findOne({
      destination_id: channel._id,
      state: 'pending',
      reached: [],
    });
    if (!waiting || waiting.occasion === occasionOf(channel)) await tell(context, channel, pass);
  }
}

function occasionOf({ told_up_to }: Channel): string {
  return `after pass ${told_up_to}`;
}

async function tell(context: Context, channel: Channel, pass: number): Promise<void> {
  const { db, clock } = context;
  const { _id, tenant_id, told_up_to } = channel;
  const digest = await digestOf(context, tenant_id, told_up_to, pass);
  const occasion = occasionOf(channel);
  if (digest.opened.count + digest.resolved.count > 0)
    await postOnce(context, channel, occasion, headlineOf(digest), { type: 'alerts', digest, up_to: pass });

  // A pass that was cut short here may have posted first, and then its message is the one that counts.
  const content = (await db.deliveries.findOne({ destination_id: _id, occasion }))?.content;
  const $set =
    content?.type === 'alerts' ? { told_up_to: content.up_to, told_at: clock.now() } : { told_up_to: pass };
  await db.channels.updateOne({ _id, told_up_to }, { $set });
}
