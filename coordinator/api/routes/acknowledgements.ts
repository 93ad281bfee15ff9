import { z } from 'zod';
import type { Scope } from '../../access/principal.js';
import type { Context } from '../../context.js';
import { errors } from '../../errors.js';
import { getDevice } from '../../fleet/devices.js';
import { recordEndedRuns } from '../../fleet/last-run.js';
import { resettle } from '../../fleet/settle.js';
import type { Acknowledgement } from '../../fleet/state.js';
import { momentField, route } from '../route.js';
import { describeDevice, deviceView, type DeviceView } from './device-view.js';

async function setAcknowledgement(
  context: Context,
  scope: Scope,
  id: string,
  acknowledgement: Acknowledgement | null,
): Promise<DeviceView> {
  const { _id } = await getDevice(context, scope, id);
  await recordEndedRuns(context);
  await resettle(context, [_id], (device) => ({ ...device, acknowledgement }));
  return describeDevice(context, await getDevice(context, scope, id));
}

export const acknowledgementRoutes = [
  route({
    method: 'POST',
    path: '/api/devices/:id/acknowledgement',
    summary: "Acknowledge a device's problem until a date, or until its next success. Its state stays true",
    permission: 'device:manage',
    reach: 'tenant',
    body: z.strictObject({ until: momentField, note: z.string().max(1000).nullish() }),
    result: deviceView,
    async handle(services, { principal, scope, id, body }) {
      await getDevice(services, scope, id);
      const until = new Date(body.until);
      if (until <= services.clock.now()) throw errors.invalid_request('until: must be in the future');
      return setAcknowledgement(services, scope, id, { until, note: body.note ?? null, by: principal.name });
    },
  }),
  route({
    method: 'DELETE',
    path: '/api/devices/:id/acknowledgement',
    summary: "Withdraw the acknowledgement of a device's problem",
    permission: 'device:manage',
    reach: 'tenant',
    result: deviceView,
    handle: (services, { scope, id }) => setAcknowledgement(services, scope, id, null),
  }),
];
