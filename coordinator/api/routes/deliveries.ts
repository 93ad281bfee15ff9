import { z } from 'zod';
import { findPage, mapPage } from '../../database/paging.js';
import { DELIVERY_STATES, type Delivery } from '../../delivery/outbox.js';
import { isoOrNull, pageOf, pageQuery, route, timeField } from '../route.js';

export const deliveryView = z.object({
  id: z.string().describe('Also the `webhook-id`, and the start of the `Message-ID`'),
  tenant: z.string().nullable(),
  destination_id: z.string().describe('Of the channel or mailing'),
  destination_name: z.string(),
  transport: z.enum(['email', 'webhook']),
  subject: z.string(),
  state: z.enum(DELIVERY_STATES),
  attempts: z.int(),
  reached: z.array(z.string()).describe('The recipients that the mail server took it for'),
  problem: z.string().nullable().describe('Of the last attempt'),
  created_at: timeField,
  next_attempt_at: timeField.nullable(),
  finished_at: timeField.nullable(),
});

export type DeliveryView = z.infer<typeof deliveryView>;

export function viewOfDelivery(delivery: Delivery): DeliveryView {
  return {
    ...delivery,
    id: delivery._id,
    tenant: delivery.tenant_id,
    created_at: delivery.created_at.toISOString(),
    next_attempt_at: delivery.state === 'pending' ? isoOrNull(delivery.due_at) : null,
    finished_at: isoOrNull(delivery.finished_at),
  };
}

export const deliveryRoutes = [
  route({
    method: 'GET',
    path: '/api/deliveries',
    summary: 'List the messages that wait, and those of the last 30 days, newest first',
    permission: 'tenant:manage',
    reach: 'tenant',
    query: pageQuery.extend({ state: z.enum(DELIVERY_STATES).optional() }),
    result: pageOf(deliveryView),
    async handle({ db }, { scope, query: { state, ...page } }) {
      return mapPage(
        await findPage(db.deliveries, { ...scope, ...(state && { state }) }, page, 'newest first'),
        viewOfDelivery,
      );
    },
  }),
];
