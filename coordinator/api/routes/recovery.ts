import { z } from 'zod';
import { writeSingleton } from '../../database/singletons.js';
import { errors } from '../../errors.js';
import { sha256Hex } from '../../keys/digest.js';
import { possessionProof } from '../../keys/saved.js';
import { reconsider } from '../../maintenance/record.js';
import { recoveryStatus, recoveryStatusSchema as result } from '../../recovery/status.js';
import { route } from '../route.js';

export const recoveryRoutes = [
  route({
    method: 'GET',
    path: '/api/recovery',
    summary: 'Whether the fleet would survive the loss of its coordinator',
    permission: 'status:read',
    reach: 'platform',
    result,
    handle: recoveryStatus,
  }),
  route({
    method: 'POST',
    path: '/api/recovery/copy',
    summary: 'Copy the database to storage now',
    permission: 'retention:manage',
    reach: 'platform',
    needsNoCopy: true,
    result,
    async handle(services, { signal }) {
      await services.selfBackup.copyNow(signal);
      return recoveryStatus(services);
    },
  }),
  route({
    method: 'POST',
    path: '/api/recovery/confirm-key',
    summary: 'Prove that a copy of the master key has been saved',
    permission: 'key:disclose',
    reach: 'platform',
    body: z.strictObject({
      proof: z.string().max(64).describe('Derived from the key by "bkp-coordinator recovery confirm-key"'),
    }),
    result,
    async handle(services, { body }) {
      if (sha256Hex(body.proof) !== sha256Hex(possessionProof(services.masterKey)))
        throw errors.saved_key_wrong();
      await writeSingleton(services.db, 'master_key_saved_at', services.clock.now());
      return recoveryStatus(services);
    },
  }),
  route({
    method: 'POST',
    path: '/api/recovery/release',
    summary: 'Release the hold on all deletion that a recovery set',
    permission: 'retention:manage',
    reach: 'platform',
    result,
    async handle(services) {
      const { deletedCount } = await services.db.singletons.deleteOne({ _id: 'deletion_hold' });
      if (deletedCount > 0) await reconsider(services, {});
      return recoveryStatus(services);
    },
  }),
];
