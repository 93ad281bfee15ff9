import { Readable } from 'node:stream';
import { normalizeEncoding } from '@exodus/bytes/encoding.js';
import { z } from 'zod';
import { groupBy } from '../../../shared/group-by.js';
import { requirePermission, requirePlatform } from '../../access/principal.js';
import { errors } from '../../errors.js';
import { CustomerDirectory } from '../../transfer/customers.js';
import { exportCsv, exportJson } from '../../transfer/export.js';
import { DeviceImport, importedDevice } from '../../transfer/import.js';
import { readSheetAside } from '../../transfer/read-aside.js';
import { MAX_FILE_BYTES } from '../../transfer/sheet.js';
import { Download, download, route, upload } from '../route.js';
import { describeDevices, deviceView } from './device-view.js';
import { enrollmentView, issueEnrollments } from './enrollments.js';

const MAX_IGNORED_SHOWN = 100;

const FORMATS = {
  csv: { mediaType: 'text/csv', write: exportCsv },
  json: { mediaType: 'application/json', write: exportJson },
};

const importView = z.object({
  created: z.array(deviceView),
  updated: z.array(deviceView),
  errors: z.array(z.object({ row: z.int(), name: z.string(), reason: z.string() })),
  ignored_columns: z.array(z.string()),
  enrollments: z.array(enrollmentView).optional(),
});

export type ImportView = z.infer<typeof importView>;

/** A refused row may name no customer, so errors are in nobody's part. */
function splitByCustomer(result: ImportView): Map<string, ImportView> {
  const created = groupBy(result.created, ({ tenant }) => tenant);
  const updated = groupBy(result.updated, ({ tenant }) => tenant);
  const enrollments = groupBy(result.enrollments ?? [], ({ tenant }) => tenant);
  const partOf = (tenant: string): ImportView => ({
    created: created.get(tenant) ?? [],
    updated: updated.get(tenant) ?? [],
    enrollments: enrollments.get(tenant) ?? [],
    errors: [],
    ignored_columns: [],
  });
  return new Map([...created.keys(), ...updated.keys()].map((tenant) => [tenant, partOf(tenant)]));
}

export const transferRoutes = [
  route({
    method: 'POST',
    path: '/api/devices/import',
    summary: 'Add and update devices from a CSV or JSON file',
    permission: 'device:manage',
    reach: 'tenant',
    query: z.object({
      enroll: z
        .stringbool()
        .optional()
        .describe('Also give enrolment tokens, for its devices that have no agent'),
      create_customers: z
        .stringbool()
        .optional()
        .describe('Add the customers that the file names and bkp lacks'),
      encoding: z.string().optional().describe("By default the Content-Type's charset, else UTF-8"),
    }),
    body: upload,
    consumes: { 'text/csv': z.string(), 'application/json': z.array(importedDevice) },
    maxBodyBytes: MAX_FILE_BYTES,
    result: importView,
    auditDetails: ({ created, updated, errors, enrollments = [] }) => ({
      created: { count: created.length, devices: created.map(({ id }) => id) },
      updated: { count: updated.length, devices: updated.map(({ id }) => id) },
      errors: errors.length,
      enrollments: enrollments.length,
    }),
    byCustomer: splitByCustomer,
    async handle(services, { principal, scope, query, body, signal }) {
      const { enroll = false, create_customers = false } = query;
      if (create_customers) {
        requirePermission(principal, 'tenant:manage');
        requirePlatform(principal);
        if (scope.tenant_id !== undefined)
          throw errors.invalid_request('create_customers: not beside ?tenant=');
      }
      const label = query.encoding ?? /charset="?([\w-]+)/i.exec(body.mediaType)?.[1] ?? 'utf-8';
      const encoding = normalizeEncoding(label);
      if (!encoding) throw errors.invalid_request(`encoding: ${JSON.stringify(label)} is not a known one`);
      const format = /json/i.test(body.mediaType) ? 'json' : 'csv';
      const sheet = await readSheetAside(signal, body.bytes, format, encoding);
      const namesCustomers = sheet.rows.length === 0 || sheet.rows.some(({ values }) => 'customer' in values);
      if (scope.tenant_id === undefined && !namesCustomers) throw errors.tenant_required();

      const customers = await CustomerDirectory.open(services, scope, create_customers);
      const result = await new DeviceImport(services, principal, customers).run(sheet);
      const created = await describeDevices(services, result.created);
      const updated = await describeDevices(services, result.updated);
      const waiting = [...created, ...updated].filter(({ agent_id }) => agent_id === null);
      return {
        created,
        updated,
        errors: result.errors,
        ignored_columns: sheet.ignored.slice(0, MAX_IGNORED_SHOWN),
        ...(enroll && { enrollments: await issueEnrollments(services, waiting) }),
      };
    },
  }),
  route({
    method: 'GET',
    path: '/api/devices/export',
    summary: 'Give devices as a file that imports back to the same devices',
    permission: 'status:read',
    reach: 'tenant',
    query: z.object({ format: z.enum(['csv', 'json']).default('csv') }),
    result: download,
    produces: Object.values(FORMATS).map(({ mediaType }) => mediaType),
    handle(services, { scope, query: { format } }) {
      const { mediaType, write } = FORMATS[format];
      const about = { mediaType: `${mediaType}; charset=utf-8`, filename: `devices.${format}` };
      return Promise.resolve(
        new Download(Readable.from(write(services, scope), { objectMode: false }), about),
      );
    },
  }),
];
