import { Readable } from 'node:stream';
import { z } from 'zod';
import type { Scope } from '../../access/principal.js';
import { errors } from '../../errors.js';
import { complianceLine, complianceSummary, linesOf, summaryOf } from '../../reports/compliance.js';
import { complianceCsv, usageCsv, type CsvFile } from '../../reports/csv.js';
import { download, Download, pageQuery, route } from '../route.js';
import { monthField, monthIn } from './storage-usage.js';

function customerOf({ tenant_id }: Scope): string {
  if (tenant_id === undefined) throw errors.tenant_required();
  return tenant_id;
}

function downloadOf({ filename, content }: CsvFile): Download {
  return new Download(Readable.from(content, { objectMode: false }), {
    mediaType: 'text/csv; charset=utf-8',
    filename,
  });
}

const reading = { method: 'GET', permission: 'status:read', reach: 'tenant' } as const;

export const reportRoutes = [
  route({
    ...reading,
    path: '/api/reports/compliance',
    summary: "A customer's compliance report: its storage, and each device's state and last success",
    query: pageQuery.extend({
      sort: z.enum(['state', 'name']).default('state').describe('`state` is worst first'),
      cursor: z.string().max(2000).optional(),
    }),
    result: complianceSummary.extend({ items: z.array(complianceLine), next: z.string().nullable() }),
    async handle(services, { scope, query }) {
      const summary = await summaryOf(services, customerOf(scope));
      return {
        ...summary,
        ...(await linesOf(services, summary.tenant, query, new Date(summary.generated_at))),
      };
    },
  }),
  route({
    ...reading,
    path: '/api/reports/compliance.csv',
    summary: "A customer's whole compliance report as a file, with times in its zone",
    result: download,
    produces: ['text/csv'],
    handle: async (services, { scope }) =>
      downloadOf(complianceCsv(services, await summaryOf(services, customerOf(scope)))),
  }),
  route({
    ...reading,
    path: '/api/reports/usage.csv',
    summary: "A month's whole usage report as a file",
    query: z.object({ month: monthField }),
    result: download,
    produces: ['text/csv'],
    handle: (services, { scope, query }) =>
      Promise.resolve(downloadOf(usageCsv(services, scope, monthIn(query.month, services.clock.now())))),
  }),
];
