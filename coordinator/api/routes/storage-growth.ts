import { z } from 'zod';
import { DAY } from '../../../shared/clock.js';
import { growthByDevice, growthByFolder } from '../../capacity/growth.js';
import { sumOf } from '../../capacity/sum.js';
import { fromNow } from '../../context.js';
import { getDevice } from '../../fleet/devices.js';
import { storedCommits } from '../../jobs/job.js';
import { getJob } from '../../jobs/queue.js';
import { asOfField, route, timeField } from '../route.js';

const MOST_SHOWN = 1000;

const periodQuery = z.object({
  days: z.coerce.number().int().min(1).max(90).default(7).describe('How far back to look'),
  limit: z.coerce
    .number()
    .int()
    .min(1)
    .max(MOST_SHOWN)
    .default(20)
    .describe('How many of the largest to give'),
});

const since = timeField.describe('The start of the period');
const added = z.number().describe('What backups added to storage; what prune freed is not taken off');

const foldersView = z.object({
  bytes_stored: added,
  folders: z
    .array(
      z.object({
        source: z.string(),
        path: z.string().describe('For display: cut to 200 characters, with unprintable bytes escaped'),
        bytes_stored: z
          .number()
          .describe('Added in and below it, without the folders that are named themselves'),
      }),
    )
    .describe('Largest first. A run names each folder that has a twentieth of what it added to a source'),
  other_bytes: z.number().describe('The rest: first snapshots, scattered changes and indexes'),
});

type FoldersView = z.infer<typeof foldersView>;

function viewOf(bytes_stored: number, folders: FoldersView['folders']): FoldersView {
  const named = sumOf(folders, (folder) => folder.bytes_stored);
  return { bytes_stored, folders, other_bytes: Math.max(0, bytes_stored - named) };
}

export const storageGrowthRoutes = [
  route({
    method: 'GET',
    path: '/api/storage/growth',
    summary: 'The devices that added most to storage',
    permission: 'status:read',
    reach: 'tenant',
    query: periodQuery,
    result: z.object({
      since,
      as_of: asOfField,
      bytes_stored: added,
      devices: z.array(
        z.object({
          device_id: z.string(),
          tenant: z.string(),
          name: z.string(),
          deleted: z.boolean().describe("A deleted device's backups stay in storage"),
          snapshots: z.number().describe('How many it saved in the period'),
          bytes_stored: added,
          first_snapshot_bytes: z.number().describe('The part of bytes_stored that will not recur'),
        }),
      ),
    }),
    async handle(services, { scope, query }) {
      const { figure, asOf } = await services.recentFigures.get(scope, ['growth', query.days], async () => {
        const start = fromNow(services.clock, -query.days * DAY);
        return { start, ...(await growthByDevice(services, scope, start, MOST_SHOWN)) };
      });
      const largest = figure.devices.slice(0, query.limit);
      const ids = largest.map(({ device_id }) => device_id);
      const found = services.db.devices.find({ _id: { $in: ids } }, { projection: { name: 1, deleted: 1 } });
      const known = new Map((await found.toArray()).map((device) => [device._id, device]));
      const devices = largest.flatMap((growth) => {
        const device = known.get(growth.device_id);
        return device
          ? { ...growth, tenant: growth.tenant_id, name: device.name, deleted: device.deleted }
          : [];
      });
      const times = { since: figure.start.toISOString(), as_of: asOf.toISOString() };
      return { ...times, bytes_stored: figure.bytes_stored, devices };
    },
  }),
  route({
    method: 'GET',
    path: '/api/devices/:id/growth',
    summary: "The folders that added most to a device's storage",
    permission: 'files:read',
    reach: 'tenant',
    query: periodQuery,
    result: foldersView.extend({ since }),
    async handle(services, { scope, id, query }) {
      const { _id: device_id } = await getDevice(services, scope, id);
      const start = fromNow(services.clock, -query.days * DAY);
      const folders = await growthByFolder(services, device_id, start, query.limit);
      const { bytes_stored } = await growthByDevice(services, { device_id }, start, 1);
      return { since: start.toISOString(), ...viewOf(bytes_stored, folders) };
    },
  }),
  route({
    method: 'GET',
    path: '/api/jobs/:id/growth',
    summary: 'The folders behind what one run added to storage',
    permission: 'files:read',
    reach: 'tenant',
    result: foldersView,
    async handle(services, { scope, id }) {
      const commits = storedCommits(await getJob(services, scope, id));
      const folders = commits
        .flatMap(({ source, growth }) =>
          growth.folders.map(({ path, bytes }) => ({ source, path, bytes_stored: bytes })),
        )
        .sort((a, b) => b.bytes_stored - a.bytes_stored);
      return viewOf(
        sumOf(commits, ({ figures }) => figures.bytesStored),
        folders,
      );
    },
  }),
];
