import { once } from 'node:events';
import { createServer } from 'node:https';
import { isIPv6, type AddressInfo } from 'node:net';
import { resolve } from 'node:path';
import { MINUTE } from '../../shared/clock.js';
import { messageOf } from '../../shared/coded-error.js';
import { makeFolderDurably } from '../../shared/filesystem/publish.js';
import { storageErrors } from '../../shared/storage/errors.js';
import { FolderStorage } from '../../shared/storage/folder.js';
import { checkedKey } from '../../shared/storage/key.js';
import type { SignedRequest } from '../../shared/storage/signed-request.js';
import { URL_LIFETIME, type FleetStorage, type FleetStorageOptions } from './fleet-storage.js';
import { objectRequestHandler } from './folder-requests.js';
import { encodeGrant, type Grant } from './grant.js';

const SILENCE_LIMIT = 2 * MINUTE;

/** A folder has no server of its own, so the coordinator answers the URLs that it signs. */
export async function openFleetFolder(options: FleetStorageOptions): Promise<FleetStorage> {
  const { publicHost, bindHost, port, signingKey, clock } = options;
  const storage = new FolderStorage(options.url);
  await makeFolderDurably(storage.location).catch((error: unknown) => {
    throw storageErrors.storage_denied(storage.location, messageOf(error));
  });

  // A slow link may take as long as it needs; only silence ends a request.
  const server = createServer(
    { ...options.tls, requestTimeout: 0, headersTimeout: MINUTE, highWaterMark: 1 << 20 },
    objectRequestHandler(storage, options),
  ).setTimeout(SILENCE_LIMIT);
  await once(server.listen(port, bindHost), 'listening').catch((error: unknown) => {
    throw storageErrors.storage_port_unusable(port, messageOf(error));
  });
  const host = isIPv6(publicHost) ? `[${publicHost}]` : publicHost;
  const origin = `https://${host}:${(server.address() as AddressInfo).port}`;

  const expiry = (): number => clock.now().getTime() + URL_LIFETIME;
  const sign = (grant: Grant): Promise<SignedRequest> =>
    Promise.resolve({
      url: origin + encodeGrant(signingKey, grant),
      headers: {},
      expiresAt: new Date(grant.expires),
    });

  return {
    storage,
    protection: 'coordinator',
    ignoresMd5: true,
    // A folder has no clock of its own.
    confirmClock: () => Promise.resolve(),
    signGet: async (key) => sign({ method: 'GET', key: checkedKey(key), expires: expiry() }),
    signPut: async (key, { size, sha256 }) =>
      sign({ method: 'PUT', key: checkedKey(key), expires: expiry(), size, sha256: sha256.toString('hex') }),
    resticLocation: (prefix) => resolve(storage.location, prefix),
    async close() {
      const closed = new Promise((done) => server.close(done));
      server.closeAllConnections();
      await closed;
    },
  };
}
