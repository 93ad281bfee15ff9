import { z } from 'zod';
import { clearHolds, ON_HOLD } from '../../anomaly/holds.js';
import { findPage } from '../../database/paging.js';
import { pageOf, pageQuery, route } from '../route.js';
import { anomalyView, viewOfHold } from './anomaly-view.js';
import { ownerIn } from './lookups.js';

export const anomalyRoutes = [
  route({
    method: 'GET',
    path: '/api/anomalies',
    summary: 'List the sources that are on hold. A page covers `limit` devices',
    permission: 'status:read',
    reach: 'tenant',
    query: pageQuery,
    result: pageOf(anomalyView.extend({ tenant: z.string(), device_id: z.string() })),
    async handle({ db }, { scope, query }) {
      const { items: records, next } = await findPage(db.repositories, { ...scope, ...ON_HOLD }, query);
      const listed = await db.devices.distinct('_id', {
        _id: { $in: records.map(({ _id }) => _id) },
        deleted: false,
      });
      const items = records
        .filter(({ _id }) => listed.includes(_id))
        .flatMap(({ tenant_id: tenant, device_id, anomalies = [] }) =>
          anomalies.map((hold) => ({ tenant, device_id, ...viewOfHold(hold) })),
        );
      return { items, next };
    },
  }),
  route({
    method: 'POST',
    path: '/api/devices/:id/anomalies/clear',
    summary: "Clear a device's anomaly holds, so that retention applies again",
    permission: 'retention:manage',
    reach: 'tenant',
    body: z
      .strictObject({
        source: z.string().optional().describe('By default every source'),
        expected: z
          .boolean()
          .optional()
          .describe('True if such runs are normal here, and should not trip it again'),
      })
      .nullish(),
    result: z.object({ cleared: z.array(anomalyView) }),
    auditDetails: (result) => result,
    async handle(services, { scope, id, body }) {
      const { device_id } = await ownerIn(services, scope, id);
      const holds = await clearHolds(services, device_id, {
        source: body?.source,
        expected: body?.expected ?? false,
      });
      return { cleared: holds.map(viewOfHold) };
    },
  }),
];
