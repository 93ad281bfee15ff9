import { z } from 'zod';
import { timezoneField } from '../../fleet/fields.js';
import { readPlatformSettings } from '../../fleet/platform-settings.js';
import { stalenessOf } from '../../fleet/staleness.js';
import { getTenant } from '../../fleet/tenants.js';
import { describeSchedule } from '../../scheduling/description.js';
import { normalizeSchedule } from '../../scheduling/expression.js';
import { weeklyLoad } from '../../scheduling/load.js';
import { nextOccurrences, runsPerMonth } from '../../scheduling/occurrences.js';
import { readInZones } from '../../scheduling/preview.js';
import { momentField, route, timeField } from '../route.js';

const OCCURRENCES_SHOWN = 3;

const zoneReading = z.object({
  label: z.string().describe('UTC, Platform, Customer or You'),
  zone: z.string(),
  occurrences: z.array(z.object({ time: z.string().describe('With its offset'), weekday: z.string() })),
  dst: z
    .object({ winter: z.string(), summer: z.string() })
    .nullable()
    .describe("The first occurrence's time of day in each season. Null without daylight saving"),
});

export const scheduleRoutes = [
  route({
    method: 'GET',
    path: '/api/schedules/preview',
    summary: 'Check a schedule, and show its coming runs in each zone',
    permission: 'status:read',
    reach: 'tenant',
    query: z.object({
      schedule: z.string().describe('Five cron fields, or empty for on demand'),
      zone: timezoneField.optional().describe("The viewer's zone"),
      from: momentField.optional(),
    }),
    result: z.object({
      schedule: z.string().nullable().describe('As it would be stored'),
      description: z.string(),
      cadence_hours: z.number(),
      tolerance_hours: z.number(),
      runs_per_month: z.number().describe('The occurrences in the next 365 days, divided by 12'),
      occurrences: z.array(timeField),
      zones: z.array(zoneReading),
    }),
    async handle(services, { scope, query }) {
      const schedule = normalizeSchedule(query.schedule);
      const from = query.from === undefined ? services.clock.now() : new Date(query.from);
      const settings = await readPlatformSettings(services);
      const tenant = scope.tenant_id === undefined ? null : await getTenant(services, scope, scope.tenant_id);
      const zones = Object.entries({
        UTC: 'UTC',
        Platform: settings.timezone,
        Customer: tenant?.timezone,
        You: query.zone,
      }).flatMap(([label, zone]) => (zone ? [{ label, zone }] : []));
      const occurrences = schedule === null ? [] : nextOccurrences(schedule, from, OCCURRENCES_SHOWN);
      return {
        schedule,
        description: describeSchedule(schedule),
        ...stalenessOf(
          { schedule, staleness_hours: null, last_success_at: null, created_at: from },
          settings,
        ),
        runs_per_month: schedule === null ? 0 : runsPerMonth(schedule, from),
        occurrences: occurrences.map((time) => time.toISOString()),
        zones: readInZones(occurrences, zones),
      };
    },
  }),
  route({
    method: 'GET',
    path: '/api/schedules/load',
    summary: 'Count the backups that fall due in each hour of the coming week',
    permission: 'status:read',
    reach: 'tenant',
    query: z.object({
      schedule: z.string().optional().describe('A schedule to lay beside the load'),
      from: momentField.optional(),
    }),
    result: z.object({
      hours: z
        .array(
          z.object({
            start: timeField,
            weekday: z.int().describe('In UTC, with 0 for Sunday'),
            hour: z.int().describe('In UTC'),
            runs: z.int(),
            candidate_runs: z.int().describe('What one device on `schedule` would add'),
          }),
        )
        .describe('168 hours, from the present one'),
    }),
    async handle(services, { scope, query }) {
      const from = query.from === undefined ? services.clock.now() : new Date(query.from);
      const load = await weeklyLoad(services, scope, from, normalizeSchedule(query.schedule ?? ''));
      const hours = load.map(({ start, ...runs }) => ({
        start: start.toISOString(),
        weekday: start.getUTCDay(),
        hour: start.getUTCHours(),
        ...runs,
      }));
      return { hours };
    },
  }),
];
