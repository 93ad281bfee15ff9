import { z } from 'zod';
import { estimateCustomer, estimateDevice } from '../../capacity/estimates.js';
import { PROJECTION_BASES } from '../../capacity/projection.js';
import { counted } from '../../counted.js';
import { errors } from '../../errors.js';
import { getDevice } from '../../fleet/devices.js';
import { normalizeSchedule } from '../../scheduling/expression.js';
import { asOfField, route } from '../route.js';

const NO_RAW_GROWTH = { months_1: null, months_6: null, months_12: null };

const figure = z.number().nullable();

const projectionView = z.object({
  basis: z.enum(PROJECTION_BASES).describe('With insufficient, the byte figures are null'),
  explanation: z.string().describe('What the figures rest on, or why there are none'),
  raw: z
    .object({ months_1: figure, months_6: figure, months_12: figure })
    .describe('Growth in bytes if nothing were deleted'),
  steady_state_bytes: figure.describe('An upper bound under the effective retention, pins and holds aside'),
});

const steadyStateParts = z.object({
  full_version: z.number().describe('The newest backup alone, as stored'),
  keep_last: z.number(),
  keep_daily: z.number(),
  keep_weekly: z.number(),
  keep_monthly: z.number(),
  keep_yearly: z.number(),
  locked: z.number().describe('The runs of the lock floor and one lock step'),
  allowance: z.number().describe('For dead and repacked space'),
});

export const storageEstimateRoutes = [
  route({
    method: 'GET',
    path: '/api/storage/estimate',
    summary: "Project a device's storage, under its schedule or one that is not saved yet",
    permission: 'status:read',
    reach: 'tenant',
    query: z.object({
      device_id: z.string().describe('The device whose history is used'),
      schedule: z.string().optional().describe("In place of the device's own. Empty for on demand"),
    }),
    result: projectionView.extend({
      bytes_per_run: figure.describe('The mean that recent successful runs added, without first snapshots'),
      runs_per_month: z.number().describe('Occurrences in the next 365 days, divided by 12'),
      steady_state_parts: steadyStateParts.nullable().describe('The terms of steady_state_bytes'),
    }),
    async handle(services, { scope, query }) {
      const device = await getDevice(services, scope, query.device_id);
      const schedule = query.schedule === undefined ? device.schedule : normalizeSchedule(query.schedule);
      const { terms, figures } = await estimateDevice(services, { ...device, schedule });
      return {
        basis: figures ? ('measured' as const) : ('insufficient' as const),
        explanation: figures
          ? `Based on ${counted(figures.runsAveraged, 'run')} after the first snapshot.`
          : 'A projection needs two successful backups of the same source.',
        bytes_per_run: figures ? Math.round(figures.bytesPerRun) : null,
        runs_per_month: terms.runsPerMonth,
        raw: figures?.raw ?? NO_RAW_GROWTH,
        steady_state_bytes: figures?.steadyStateBytes ?? null,
        steady_state_parts: figures?.steadyState ?? null,
      };
    },
  }),
  route({
    method: 'GET',
    path: '/api/storage/projection',
    summary: "Sum the projections of a customer's devices",
    permission: 'status:read',
    reach: 'tenant',
    result: projectionView.extend({
      as_of: asOfField,
      devices_counted: z.number().describe('The devices in the sum'),
      devices_insufficient: z.number().describe('Those left out for too little history'),
    }),
    async handle(services, { scope }) {
      if (scope.tenant_id === undefined) throw errors.tenant_required();
      const { figure: sum, asOf } = await estimateCustomer(services, scope.tenant_id);
      const measured = sum.counted > 0;
      return {
        basis: measured ? ('measured' as const) : ('insufficient' as const),
        explanation: measured
          ? `The sum of ${counted(sum.counted, 'device')}; ${sum.insufficient} had too little history to count.`
          : 'No device has two successful backups yet.',
        raw: measured ? sum.raw : NO_RAW_GROWTH,
        steady_state_bytes: measured ? sum.steadyStateBytes : null,
        as_of: asOf.toISOString(),
        devices_counted: sum.counted,
        devices_insufficient: sum.insufficient,
      };
    },
  }),
];
