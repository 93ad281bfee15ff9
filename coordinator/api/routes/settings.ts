import { z } from 'zod';
import { requirePermission } from '../../access/principal.js';
import { catchUpDevices } from '../../fleet/catch-up.js';
import { concurrencyField, stalenessField, timezoneField } from '../../fleet/fields.js';
import { readPlatformSettings, updatePlatformSettings } from '../../fleet/platform-settings.js';
import { retentionSchema } from '../../fleet/retention.js';
import { forgetRefusals } from '../../storage/device-quota.js';
import { checkLockFloor } from '../../storage/lock-floor.js';
import { followFloor } from '../../maintenance/record.js';
import { route } from '../route.js';

const settingsFields = z.strictObject({
  timezone: timezoneField.describe("The platform's zone, for display only"),
  default_staleness_hours: stalenessField
    .nullable()
    .describe('The tolerance of a device with no schedule and no value of its own. Null: 42'),
  retention: retentionSchema,
  lock_floor_days: z
    .int()
    .min(0)
    .describe('For how many days ahead all that kept snapshots need stays locked'),
  storage_quota_bytes: z
    .int()
    .positive()
    .nullable()
    .describe('All backups fail once the storage holds this much. Null: no limit'),
  device_quota_bytes: z.int().positive().describe('What a device without a quota of its own may store'),
  device_quota_objects: z.int().positive().describe('The same, in objects'),
  max_concurrent_runs: concurrencyField.describe('How many backups may run at once. Restores do not count'),
  verify_bytes_per_day: z
    .int()
    .min(0)
    .describe('How much verification may read. 0: only when it is asked to'),
});

export const settingsRoutes = [
  route({
    method: 'GET',
    path: '/api/settings',
    summary: "Read the platform's settings",
    permission: 'status:read',
    reach: 'platform',
    result: settingsFields,
    handle: (services) => readPlatformSettings(services),
  }),
  route({
    method: 'PATCH',
    path: '/api/settings',
    summary: "Change the platform's settings",
    permission: 'tenant:manage',
    reach: 'platform',
    body: settingsFields.partial(),
    result: settingsFields,
    async handle(services, { principal, body }) {
      if ('retention' in body || 'lock_floor_days' in body) requirePermission(principal, 'retention:manage');
      checkLockFloor(services, services.fleetStorage, body.lock_floor_days ?? 0);
      const { lock_floor_days: formerFloor } = await readPlatformSettings(services);
      await updatePlatformSettings(services, body);
      await catchUpDevices(services);
      if (body.device_quota_bytes ?? body.device_quota_objects) await forgetRefusals(services, {});
      if (body.lock_floor_days !== undefined) await followFloor(services, formerFloor, body.lock_floor_days);
      return readPlatformSettings(services);
    },
  }),
];
