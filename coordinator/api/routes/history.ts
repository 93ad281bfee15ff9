import { z } from 'zod';
import { LOG_LEVELS } from '../../../shared/protocol.js';
import { getDeviceOrRetired } from '../../fleet/devices.js';
import { timezoneField } from '../../fleet/fields.js';
import { zoneOf } from '../../fleet/tenants.js';
import { calendarOf } from '../../jobs/calendar.js';
import { logsOf } from '../../jobs/logs.js';
import { getJob } from '../../jobs/queue.js';
import { route, timeField } from '../route.js';

const dayView = z.object({
  date: z.iso.date(),
  start: timeField,
  end: timeField,
  succeeded: z.int(),
  failed: z.int(),
  canceled: z.int(),
});

const attemptView = z.object({
  attempt: z.int(),
  errors: z.array(z.string()).describe('Why it failed, in at most 10 causes'),
  lines: z.array(
    z.object({
      time: timeField.describe("By the device's clock"),
      level: z.enum(LOG_LEVELS),
      source: z.string().describe('Empty for the job as a whole'),
      message: z.string(),
    }),
  ),
  lines_left_out: z.number().describe('From the middle of a long log'),
});

export const historyRoutes = [
  route({
    method: 'GET',
    path: '/api/devices/:id/calendar',
    summary: "Count a device's backups by the day on which they ended",
    permission: 'status:read',
    reach: 'tenant',
    query: z.object({
      zone: timezoneField.optional().describe("By default the customer's, else the platform's"),
      days: z.coerce.number().int().min(1).max(371).default(91).describe('How many, ending with today'),
    }),
    result: z.object({ zone: z.string(), days: z.array(dayView) }),
    async handle(services, { scope, id, query }) {
      const device = await getDeviceOrRetired(services, scope, id);
      const zone = query.zone ?? (await zoneOf(services, device.tenant_id));
      const days = await calendarOf(services, device._id, zone, query.days);
      return {
        zone,
        days: days.map((day) => ({ ...day, start: day.start.toISOString(), end: day.end.toISOString() })),
      };
    },
  }),
  route({
    method: 'GET',
    path: '/api/jobs/:id/log',
    summary: "Read the log of a job's last ten attempts",
    // A plugin may log the names of files, and what its programs print.
    permission: 'files:read',
    reach: 'tenant',
    result: z.object({ attempts: z.array(attemptView).describe('Oldest first. Each is kept for 30 days') }),
    async handle(services, { scope, id }) {
      const logs = await logsOf(services, (await getJob(services, scope, id))._id);
      return {
        attempts: logs.map(({ attempt, errors = [], lines = [], written = 0 }) => ({
          attempt,
          errors,
          lines: lines.map((line) => ({ ...line, time: line.time.toISOString() })),
          lines_left_out: Math.max(0, written - lines.length),
        })),
      };
    },
  }),
];
