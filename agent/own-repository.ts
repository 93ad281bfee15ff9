import { SECOND } from '../shared/clock.js';
import type { Limits } from '../shared/network/rate.js';
import type { Repository } from '../shared/repository/repository.js';
import { agentFolder } from './state/folder.js';
import { identityFile } from './state/identity.js';

/** A person is waiting, so an outage is reported soon. A restore that is run again goes on where it stopped. */
const PATIENCE = 20 * SECOND;

/** This device's repository, for reading in its shell. Undefined where it is not enrolled. */
export async function openOwnRepository(
  limits?: Limits,
): Promise<{ repository: Repository; close(): void } | undefined> {
  const identity = identityFile(agentFolder()).read();
  if (!identity) return undefined;
  const { openManagedRepository } = await import('./repository/managed.js');
  const access = { deviceId: identity.device_id, lease: undefined };
  return openManagedRepository(identity, access, { patience: PATIENCE, limits });
}
