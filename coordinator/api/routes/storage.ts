import { z } from 'zod';
import { messageOf } from '../../../shared/coded-error.js';
import type { Scope } from '../../access/principal.js';
import { errors } from '../../errors.js';
import type { Services } from '../../services.js';
import { protectionSchema, tamperingSchema, type VersionHistory } from '../../storage/fleet-storage.js';
import { recordTampering } from '../../storage/tampering-record.js';
import { route } from '../route.js';

function historyOf({ fleetStorage }: Services): VersionHistory {
  if (!fleetStorage.history) throw errors.versions_not_kept();
  return fleetStorage.history;
}

function folderOf({ tenant_id }: Scope): string {
  return tenant_id === undefined ? '' : `${tenant_id}/`;
}

export const storageRoutes = [
  route({
    method: 'GET',
    path: '/api/storage',
    summary: 'Where backups are, and which protection is in force',
    permission: 'status:read',
    reach: 'platform',
    result: z.object({
      location: z.string(),
      protection: protectionSchema,
      keeps_versions: z.boolean().describe('Whether tampering can be found and undone'),
      problem: z
        .string()
        .nullable()
        .describe('Why nothing is being signed or deleted, such as a wrong clock'),
    }),
    handle: async ({ fleetStorage: fleet }) => ({
      location: fleet.storage.location,
      protection: fleet.protection,
      keeps_versions: fleet.history !== undefined,
      problem: await fleet.confirmClock().then(() => null, messageOf),
    }),
  }),
  route({
    method: 'GET',
    path: '/api/storage/tampering',
    summary: 'Walk the bucket for objects that someone has hidden or overwritten',
    permission: 'retention:manage',
    reach: 'platform',
    result: tamperingSchema,
    async handle(services, { scope, signal }) {
      const found = await historyOf(services).findTampering(folderOf(scope), signal);
      await recordTampering(services, folderOf(scope), found);
      return found;
    },
  }),
  route({
    method: 'POST',
    path: '/api/storage/tampering/undo',
    summary: 'Delete what hides or overwrites objects, so that any S3 client reads them again',
    permission: 'retention:manage',
    reach: 'platform',
    result: z.object({
      found: tamperingSchema,
      remaining: tamperingSchema.describe('Versions that are themselves locked, now under a true copy'),
    }),
    auditDetails: ({ found, remaining }) => ({
      found: { ...found, examples: undefined },
      remaining: { ...remaining, examples: undefined },
    }),
    async handle(services, { scope }) {
      const undone = await historyOf(services).undoTampering(folderOf(scope));
      await recordTampering(services, folderOf(scope), undone.remaining);
      return undone;
    },
  }),
];
