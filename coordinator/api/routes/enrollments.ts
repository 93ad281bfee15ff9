import { z } from 'zod';
import { encodeEnrollmentToken } from '../../../shared/enrollment-token.js';
import { groupBy } from '../../../shared/group-by.js';
import { openEnrollments } from '../../access/enrollment.js';
import { batchesOf } from '../../database/batches.js';
import { errors } from '../../errors.js';
import { getDevice } from '../../fleet/devices.js';
import type { Services } from '../../services.js';
import { MAX_ROWS } from '../../transfer/sheet.js';
import { route, timeField } from '../route.js';

const DEVICES_AT_ONCE = 1000;

export const enrollmentView = z.object({
  device_id: z.string(),
  tenant: z.string(),
  name: z.string(),
  token: z.string(),
  expires_at: timeField,
});

export type EnrollmentView = z.infer<typeof enrollmentView>;

export async function issueEnrollments(
  services: Services,
  devices: { id: string; tenant: string; name: string }[],
): Promise<EnrollmentView[]> {
  const [address, ...alternatives] = services.agentAddresses;
  const caFingerprint = services.authority.fingerprint;
  const issued: EnrollmentView[] = [];
  for (const batch of batchesOf(devices, DEVICES_AT_ONCE)) {
    for (const { device, secret, expiresAt } of await openEnrollments(services, batch)) {
      issued.push({
        device_id: device.id,
        tenant: device.tenant,
        name: device.name,
        token: encodeEnrollmentToken({ address, alternatives, caFingerprint, secret }),
        expires_at: expiresAt.toISOString(),
      });
    }
  }
  return issued;
}

export const enrollmentRoutes = [
  route({
    method: 'POST',
    path: '/api/devices/:id/enrollment',
    summary: 'Make a single-use token with which an agent enrols as this device',
    permission: 'device:manage',
    reach: 'tenant',
    status: 201,
    result: enrollmentView,
    async handle(services, { scope, id }) {
      const { tenant_id: tenant, name } = await getDevice(services, scope, id);
      return (await issueEnrollments(services, [{ id, tenant, name }]))[0] as EnrollmentView;
    },
  }),
  route({
    method: 'POST',
    path: '/api/enrollments',
    summary: 'Make enrolment tokens for many devices',
    permission: 'device:manage',
    reach: 'tenant',
    body: z.strictObject({ devices: z.array(z.string().max(24)).max(MAX_ROWS).describe('Their ids') }),
    maxBodyBytes: 4 * 1024 * 1024,
    status: 201,
    result: z.object({ enrollments: z.array(enrollmentView) }),
    auditDetails: ({ enrollments }) => ({
      count: enrollments.length,
      devices: enrollments.map(({ device_id }) => device_id),
    }),
    byCustomer(result) {
      const groups = groupBy(result.enrollments, ({ tenant }) => tenant);
      return new Map([...groups].map(([tenant, enrollments]) => [tenant, { enrollments }]));
    },
    async handle(services, { scope, body }) {
      const ids = [...new Set(body.devices)];
      const found = await services.db.devices
        .find({ ...scope, _id: { $in: ids }, deleted: false }, { projection: { tenant_id: 1, name: 1 } })
        .map(({ _id: id, tenant_id: tenant, name }) => [id, { id, tenant, name }] as const)
        .toArray();
      const byId = new Map(found);
      const devices = ids.map((id) => {
        const device = byId.get(id);
        if (!device) throw errors.not_found(`device as ${JSON.stringify(id)}`);
        return device;
      });
      return { enrollments: await issueEnrollments(services, devices) };
    },
  }),
];
