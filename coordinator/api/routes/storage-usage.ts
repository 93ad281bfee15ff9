import { z } from 'zod';
import { DAY, SECOND } from '../../../shared/clock.js';
import type { Scope } from '../../access/principal.js';
import { lastWholeMonth, monthOf } from '../../capacity/monthly-usage.js';
import { usageReport } from '../../capacity/report.js';
import { dayOf, newestSample, samplesSince, type Sample } from '../../capacity/samples.js';
import { FREE_SPACE_BASES, SATURATION_LEVELS } from '../../capacity/saturation.js';
import { TREND_BASES, type Trend } from '../../capacity/trend.js';
import { outlookOf, trendOf } from '../../capacity/usage.js';
import { fromNow } from '../../context.js';
import { mapPage } from '../../database/paging.js';
import { errors } from '../../errors.js';
import type { Services } from '../../services.js';
import { isoOrNull, pageQuery, Reply, route, timeField } from '../route.js';

const SAMPLE_PATIENCE = 10 * SECOND;
const MAX_HISTORY_DAYS = 3660;

const sampleView = z.object({
  bytes: z.number().describe('Occupied in storage, after deduplication, with locked data and old versions'),
  objects: z.number().describe('The files or object versions that hold those bytes'),
  sampled_at: timeField.describe('When the count began'),
});

const usageView = z.object({
  bytes: sampleView.shape.bytes.nullable().describe('Occupied in storage. Null before the first sample'),
  objects: sampleView.shape.objects.nullable(),
  sampled_at: sampleView.shape.sampled_at.nullable(),
  trend: z.object({
    basis: z.enum(TREND_BASES).describe('From samples, from recent runs, or absent'),
    bytes_per_day: z.number().nullable().describe('Negative while storage shrinks. Null when insufficient'),
    explanation: z.string().describe('What the figure rests on, or why there is none'),
  }),
  free_bytes: z.number().nullable().optional().describe('Consolidated only. Null when it is not known'),
  free_basis: z.enum(FREE_SPACE_BASES).optional().describe('Consolidated only. Where free_bytes comes from'),
  free_explanation: z.string().optional().describe('Consolidated only. The same in words, or what to set'),
  saturation: z
    .object({
      date: timeField.describe('When the trend uses up the free space; at the latest in the year 9999'),
      days: z.number().describe('From now'),
      level: z.enum(SATURATION_LEVELS).describe('A warning under 90 days, critical under 30'),
    })
    .nullable()
    .optional()
    .describe('Consolidated only. Null without free space or a rising trend'),
});

const reportLine = z.object({
  tenant: z.string().describe("The customer's id"),
  name: z.string().describe("The customer's name today"),
  devices: z.number().describe('The devices that existed at any time in the month'),
  mean_bytes: z.number().nullable().describe('The mean of the sampled days. Null without a sample'),
  peak_bytes: z.number().nullable().describe('The largest sample'),
  closing_bytes: z.number().nullable().describe("The month's last sample"),
  closing_at: timeField.nullable().describe('When that was taken'),
  days_sampled: z.number().describe('The days with at least one sample'),
  missing_days: z.array(z.iso.date()).describe('Whole days as a customer without a sample'),
});

export const monthField = z
  .string()
  .regex(/^\d{4}-(0[1-9]|1[0-2])$/, 'must be a year and a month, such as 2026-03')
  .optional()
  .describe('In UTC, such as 2026-03. By default the last one that has ended');

/** The month that a request names, or means. */
export function monthIn(asked: string | undefined, now: Date): string {
  const name = asked ?? lastWholeMonth(now);
  if (monthOf(name).start > now) throw errors.invalid_request(`the month ${name} has not begun.`);
  return name;
}

type UsageView = z.infer<typeof usageView>;

function occupied(sample: Sample | null, trend: Trend): UsageView {
  const { bytes = null, objects = null, sampled_at } = sample ?? {};
  return { bytes, objects, sampled_at: isoOrNull(sampled_at), trend };
}

async function usageOf(services: Services, scope: Scope): Promise<UsageView> {
  if (scope.tenant_id !== undefined)
    return occupied(...(await Promise.all([newestSample(services, scope), trendOf(services, scope)])));

  const { sample, trend, free, saturation } = await outlookOf(services);
  return {
    ...occupied(sample, trend),
    free_bytes: free.bytes,
    free_basis: free.basis,
    free_explanation: free.explanation,
    saturation: saturation && { ...saturation, date: saturation.date.toISOString() },
  };
}

export const storageUsageRoutes = [
  route({
    method: 'POST',
    path: '/api/storage/sample',
    summary: 'Count what storage holds now; 202 if that takes more than 10 seconds',
    permission: 'tenant:manage',
    reach: 'tenant',
    result: usageView,
    otherResults: { 202: z.object({ status: z.literal('walking').describe('It is recorded when whole') }) },
    async handle(services, { principal, scope }) {
      // A token that is confined to one customer has only that prefix walked.
      const recorded = await services.sampler.force(principal.scope, SAMPLE_PATIENCE);
      return recorded ? usageOf(services, scope) : new Reply(202, { status: 'walking' });
    },
  }),
  route({
    method: 'GET',
    path: '/api/storage/usage',
    summary: 'Occupied storage and its trend; consolidated, also free space and the saturation date',
    permission: 'status:read',
    reach: 'tenant',
    result: usageView,
    handle: (services, { scope }) => usageOf(services, scope),
  }),
  route({
    method: 'GET',
    path: '/api/storage/history',
    summary: "Each day's last sample, oldest first",
    permission: 'status:read',
    reach: 'tenant',
    query: z.object({
      days: z.coerce.number().int().min(1).max(MAX_HISTORY_DAYS).default(90).describe('How far back to go'),
    }),
    result: z.object({ samples: z.array(sampleView) }),
    async handle(services, { scope, query }) {
      const samples = await samplesSince(services, scope, fromNow(services.clock, -query.days * DAY));
      const daily = [...new Map(samples.map((sample) => [dayOf(sample.sampled_at), sample])).values()];
      return { samples: daily.map((sample) => ({ ...sample, sampled_at: sample.sampled_at.toISOString() })) };
    },
  }),
  route({
    method: 'GET',
    path: '/api/storage/report',
    summary: "Each customer's devices and occupied storage in one month, for billing",
    permission: 'status:read',
    reach: 'tenant',
    query: pageQuery.extend({
      month: monthField,
    }),
    result: z.object({
      month: z.string(),
      complete: z.boolean().describe('False for the month that is still running'),
      items: z.array(reportLine),
      next: z.string().nullable(),
    }),
    async handle(services, { scope, query }) {
      const now = services.clock.now();
      const name = monthIn(query.month, now);
      const month = monthOf(name);
      const page = await usageReport(services, scope, month, query);
      const lines = mapPage(page, (line) => ({ ...line, closing_at: isoOrNull(line.closing_at) }));
      return { month: name, complete: month.end <= now, ...lines };
    },
  }),
];
