import { z } from 'zod';
import { withAcknowledgements } from '../../alerts/device-review.js';
import { alertView, viewOfAlert } from '../../alerts/view.js';
import { withNames } from '../../attention/names.js';
import { pageQuery, route } from '../route.js';

export const alertRoutes = [
  route({
    method: 'GET',
    path: '/api/alerts',
    summary: 'List the open alerts, worst first, or those of the last 90 days that have ended, newest first',
    permission: 'status:read',
    reach: 'tenant',
    query: pageQuery.extend({
      state: z.enum(['open', 'resolved']).default('open'),
      cursor: z.string().max(100).optional(),
    }),
    result: z.object({ items: z.array(alertView), next: z.string().nullable(), total: z.int() }),
    async handle(services, { scope, query: { state, cursor, limit } }) {
      const { alerts } = services.db;
      const open = state === 'open';
      const beyond = cursor === undefined ? {} : { order: open ? { $gt: cursor } : { $lt: cursor } };
      const [found, total] = await Promise.all([
        alerts
          .find({ ...scope, open, ...beyond }, { sort: { order: open ? 1 : -1 }, limit: limit + 1 })
          .toArray(),
        alerts.countDocuments({ ...scope, open }),
      ]);
      const items = await withNames(services, await withAcknowledgements(services, found.slice(0, limit)));
      return {
        items: items.map(viewOfAlert),
        next: found.length > limit ? (items.at(-1)?.order ?? null) : null,
        total,
      };
    },
  }),
];
