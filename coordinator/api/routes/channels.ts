import { z } from 'zod';
import { makeSigningKey, sealUrl, type Channel } from '../../alerts/channels.js';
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
import { nameField, pageOf, pageQuery, route } from '../route.js';
import { deliveryView, viewOfDelivery } from './deliveries.js';

const urlField = z
  .url({ protocol: /^https?$/, error: 'must be an http:// or https:// address' })
  .max(2000)
  .describe('Stored encrypted. Only its origin is shown again');

const channelView = destinationView.extend({
  transport: z.enum(['email', 'webhook']),
  recipients: z.array(z.string()).nullable(),
  origin: z.string().nullable().describe("Of a webhook's URL"),
});

const secretField = z.string().describe('For checking signatures. It is not shown again');

export type ChannelView = z.infer<typeof channelView>;

const channels = (context: Context): Destinations<Channel> =>
  new Destinations(context, context.db.channels, 'channel');

async function describe(context: Context, found: Channel[]): Promise<ChannelView[]> {
  return (await withNames(context, found)).map((channel) => ({
    ...viewOfDestination(channel),
    transport: channel.transport,
    recipients: channel.transport === 'email' ? channel.recipients : null,
    origin: channel.transport === 'webhook' ? channel.origin : null,
  }));
}

const describeOne = async (context: Context, channel: Channel): Promise<ChannelView> =>
  (await describe(context, [channel]))[0] as ChannelView;

const access = { permission: 'tenant:manage', reach: 'tenant' } as const;

export const channelRoutes = [
  route({
    method: 'GET',
    path: '/api/channels',
    summary: 'List the channels that alerts go to',
    ...access,
    query: pageQuery,
    result: pageOf(channelView),
    async handle(services, { scope, query }) {
      const { items, next } = await findPage(services.db.channels, scope, query);
      return { items: await describe(services, items), next };
    },
  }),
  route({
    method: 'POST',
    path: '/api/channels',
    summary: "Add a channel: a customer's with ?tenant=, else the platform's",
    ...access,
    body: z.discriminatedUnion('transport', [
      z.strictObject({ transport: z.literal('email'), name: nameField, recipients: recipientsField }),
      z.strictObject({ transport: z.literal('webhook'), name: nameField, url: urlField }),
    ]),
    status: 201,
    result: channelView.extend({ secret: secretField.nullable() }),
    async handle(services, { scope, body }) {
      const { masterKey, clock } = services;
      const _id = newId();
      const common = {
        _id,
        tenant_id: scope.tenant_id ?? null,
        name: body.name,
        created_at: clock.now(),
        news_in: 0,
        told_up_to: null,
      };
      const { secret, encrypted_key } = makeSigningKey(masterKey, _id);
      const channel: Channel =
        body.transport === 'email'
          ? { ...common, ...body }
          : { ...common, transport: 'webhook', ...sealUrl(masterKey, _id, body.url), encrypted_key };
      await channels(services).add(channel);
      return {
        ...(await describeOne(services, channel)),
        secret: body.transport === 'webhook' ? secret : null,
      };
    },
  }),
  route({
    method: 'PATCH',
    path: '/api/channels/:id',
    summary: 'Change a channel',
    ...access,
    body: z.strictObject({ name: nameField, recipients: recipientsField, url: urlField }).partial(),
    result: channelView,
    async handle(services, { scope, id, body: { url, ...fields } }) {
      const channel = await channels(services).get(scope, id);
      if (channel.transport === 'email' ? url : fields.recipients)
        throw errors.invalid_request('an email channel has recipients, and a webhook has a url');
      await channels(services).change(channel, {
        ...fields,
        ...(url && sealUrl(services.masterKey, id, url)),
      });
      return describeOne(services, await channels(services).get(scope, id));
    },
  }),
  route({
    method: 'DELETE',
    path: '/api/channels/:id',
    summary: 'Delete a channel, with the message that waits for it',
    ...access,
    status: 204,
    result: z.void(),
    handle: async (services, { scope, id }) =>
      channels(services).remove(await channels(services).get(scope, id)),
  }),
  route({
    method: 'POST',
    path: '/api/channels/:id/secret',
    summary: "Replace a webhook's signing secret",
    ...access,
    result: z.object({ secret: secretField }),
    async handle(services, { scope, id }) {
      const channel = await channels(services).get(scope, id);
      if (channel.transport !== 'webhook') throw errors.not_a_webhook();
      const { secret, encrypted_key } = makeSigningKey(services.masterKey, id);
      await channels(services).change(channel, { encrypted_key });
      return { secret };
    },
  }),
  route({
    method: 'POST',
    path: '/api/channels/:id/test',
    summary: 'Send a test message now, and give how that went',
    ...access,
    needsNoCopy: true,
    result: deliveryView,
    async handle(services, { scope, id }) {
      const channel = await channels(services).get(scope, id);
      return viewOfDelivery(
        await services.courier.sendNow(channel, { subject: 'A test message', content: { type: 'test' } }),
      );
    },
  }),
];
