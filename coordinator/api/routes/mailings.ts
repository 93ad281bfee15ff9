import { z } from 'zod';
import { withNames } from '../../attention/names.js';
import type { Context } from '../../context.js';
import { newId } from '../../database/ids.js';
import { findPage } from '../../database/paging.js';
import {
  Destinations,
  destinationView,
  recipientsField,
  viewOfDestination,
} from '../../delivery/destination.js';
import { errors } from '../../errors.js';
import {
  mailingOn,
  messageOfMailing,
  nextMailing,
  PERIODS,
  REPORTS,
  zoneOfMailing,
  type Mailing,
  type NextMailing,
} from '../../reports/mailings.js';
import { nameField, pageOf, pageQuery, route, timeField } from '../route.js';
import { deliveryView, viewOfDelivery } from './deliveries.js';

const USUAL_HOUR = 7;

const changeable = z.strictObject({
  name: nameField,
  recipients: recipientsField,
  every: z.enum(PERIODS).describe('Each day, each Monday, or the 1st of each month, which is the default'),
  hour: z
    .int()
    .min(0)
    .max(23)
    .describe(`In the customer's zone, or for usage in UTC. ${USUAL_HOUR} unless given`),
});

const mailingView = destinationView.extend({
  report: z.enum(REPORTS),
  recipients: z.array(z.string()),
  every: z.enum(PERIODS),
  hour: z.int(),
  next_at: timeField,
});

export type MailingView = z.infer<typeof mailingView>;

const mailings = (context: Context): Destinations<Mailing> =>
  new Destinations(context, context.db.mailings, 'mailing');

async function describe(context: Context, found: Mailing[]): Promise<MailingView[]> {
  return (await withNames(context, found)).map((mailing) => ({
    ...mailing,
    ...viewOfDestination(mailing),
    next_at: mailing.next_at.toISOString(),
  }));
}

async function firstTime(context: Context, mailing: Omit<Mailing, keyof NextMailing>): Promise<NextMailing> {
  if (mailing.report === 'usage' && mailing.every !== 'month')
    throw errors.invalid_request('every: the usage report is monthly');
  return nextMailing(mailing, await zoneOfMailing(context, mailing), context.clock.now());
}

const access = { permission: 'tenant:manage', reach: 'tenant' } as const;

export const mailingRoutes = [
  route({
    method: 'GET',
    path: '/api/mailings',
    summary: 'List the reports that are mailed on a schedule',
    ...access,
    query: pageQuery,
    result: pageOf(mailingView),
    async handle(services, { scope, query }) {
      const { items, next } = await findPage(services.db.mailings, scope, query);
      return { items: await describe(services, items), next };
    },
  }),
  route({
    method: 'POST',
    path: '/api/mailings',
    summary: 'Have a report mailed on a schedule. Without ?tenant=, the usage report covers all customers',
    ...access,
    body: changeable.partial({ every: true, hour: true }).extend({ report: z.enum(REPORTS) }),
    status: 201,
    result: mailingView,
    async handle(services, { scope, body }) {
      const tenant_id = scope.tenant_id ?? null;
      if (body.report === 'compliance' && tenant_id === null) throw errors.tenant_required();
      const usual = { transport: 'email', every: 'month', hour: USUAL_HOUR } as const;
      const fields = { _id: newId(), tenant_id, created_at: services.clock.now(), ...usual, ...body };
      const mailing = { ...fields, ...(await firstTime(services, fields)) };
      await mailings(services).add(mailing);
      return (await describe(services, [mailing]))[0] as MailingView;
    },
  }),
  route({
    method: 'PATCH',
    path: '/api/mailings/:id',
    summary: "Change a mailing's name, recipients or times",
    ...access,
    body: changeable.partial(),
    result: mailingView,
    async handle(services, { scope, id, body }) {
      const before = await mailings(services).get(scope, id);
      const after = { ...before, ...body };
      const next =
        after.every === before.every
          ? mailingOn(before.next_day, after.hour, await zoneOfMailing(services, after))
          : await firstTime(services, after);
      await mailings(services).change(before, { ...body, ...next });
      return (await describe(services, [await mailings(services).get(scope, id)]))[0] as MailingView;
    },
  }),
  route({
    method: 'DELETE',
    path: '/api/mailings/:id',
    summary: 'Stop a mailing',
    ...access,
    status: 204,
    result: z.void(),
    handle: async (services, { scope, id }) =>
      mailings(services).remove(await mailings(services).get(scope, id)),
  }),
  route({
    method: 'POST',
    path: '/api/mailings/:id/send',
    summary: 'Mail the report now, beside its schedule, and give how that went',
    ...access,
    needsNoCopy: true,
    result: deliveryView,
    async handle(services, { scope, id }) {
      const mailing = await mailings(services).get(scope, id);
      return viewOfDelivery(
        await services.courier.sendNow(mailing, messageOfMailing(mailing, services.clock.now())),
      );
    },
  }),
];
