import { z } from 'zod';
import type { AuditEntry } from '../../access/audit.js';
import { findInPeriod } from '../../access/audit-periods.js';
import { namesOfTargets } from '../../access/audit-targets.js';
import { ROLES } from '../../access/principal.js';
import { findPage, mapPage } from '../../database/paging.js';
import { momentField, pageOf, pageQuery, route, timeField } from '../route.js';

const entryView = z.object({
  id: z.string(),
  time: timeField,
  actor: z.object({ id: z.string(), name: z.string(), role: z.enum(ROLES).nullable() }),
  address: z.string(),
  action: z.string(),
  summary: z.string(),
  tenant: z.string().nullable(),
  target: z.string().nullable(),
  target_name: z.string().nullable().describe('Its name now, if it has one'),
  details: z.record(z.string(), z.unknown()),
  status: z.int().nullable(),
  error_code: z.string().nullable(),
});

export type AuditView = z.infer<typeof entryView>;

function viewOf(
  { _id, time, tenant_id, details_json, ...rest }: AuditEntry,
  target_name: string | null,
): AuditView {
  const details = JSON.parse(details_json) as Record<string, unknown>;
  return { ...rest, id: _id, time: time.toISOString(), tenant: tenant_id, target_name, details };
}

export const auditRoutes = [
  route({
    method: 'GET',
    path: '/api/audit',
    summary: 'Read the audit log, newest first',
    permission: 'audit:read',
    reach: 'tenant',
    query: pageQuery.extend({
      actor: z.string().optional().describe("A person's or a token's id"),
      action: z.string().optional().describe('Such as "POST /api/devices/:id/restore"'),
      target: z.string().optional().describe('The id of what was acted on'),
      outcome: z.enum(['done', 'refused']).optional().describe('`refused` includes what failed'),
      since: momentField.optional(),
      before: momentField.optional(),
    }),
    result: pageOf(entryView),
    async handle(services, { scope, query: { actor, action, target, outcome, since, before, ...page } }) {
      const time = { ...(since && { $gte: new Date(since) }), ...(before && { $lt: new Date(before) }) };
      const filter = {
        ...scope,
        ...(actor !== undefined && { 'actor.id': actor }),
        ...(action !== undefined && { action }),
        ...(target !== undefined && { target }),
        ...(outcome && { status: outcome === 'done' ? { $lt: 400 } : { $gte: 400 } }),
      };
      const { audit } = services.db;
      const entries = await ((since ?? before)
        ? findInPeriod(audit, filter, time, page)
        : findPage(audit, filter, page, 'newest first'));
      const names = await namesOfTargets(services, scope, entries.items);
      return mapPage(entries, (entry) => viewOf(entry, names.get(entry.target) ?? null));
    },
  }),
];
