import { IANAZone } from 'luxon';
import { z } from 'zod';
import { nameField } from '../api/route.js';
import { retentionSchema } from './retention.js';
import { sourcesSchema } from './sources.js';

const MAX_STALENESS_HOURS = 10 * 366 * 24;
const MAX_CONCURRENT_RUNS = 10_000;

/** As a device's schedule: follow the profile's. Null cannot say that, since it means on demand. */
export const INHERIT = 'inherit';

export const timezoneField = z
  .string()
  .max(100)
  .refine((zone) => IANAZone.isValidZone(zone), 'must be an IANA time zone, such as Europe/Paris');

export const stalenessField = z.number().positive().max(MAX_STALENESS_HOURS);

export const concurrencyField = z.int().min(1).max(MAX_CONCURRENT_RUNS);

export const profileFields = z.strictObject({
  name: nameField,
  schedule: z.string().nullable().describe('Five cron fields, in UTC. Null or empty: on demand'),
  staleness_hours: stalenessField
    .nullable()
    .describe('How long after a success a device turns stale. Null: deduced from its schedule'),
  retention: retentionSchema.nullable(),
  sources: sourcesSchema,
});

/** What can be set on a device, by its routes and by an import. */
export const deviceFields = profileFields.extend({
  schedule: z
    .string()
    .nullable()
    .describe(`Five cron fields, in UTC. Null or empty: on demand. "${INHERIT}": the profile's, as at first`),
  profile: nameField
    .nullable()
    .describe('The name or id of a profile, which gives whatever the device does not set itself'),
});

export type DeviceChanges = Partial<z.output<typeof deviceFields>>;
export type NamedDeviceChanges = DeviceChanges & { name: string };
