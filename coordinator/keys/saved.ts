import type { MasterKey } from './master-key.js';

export const SAVE_THE_KEY =
  'Save the master key away from this machine. Every backup is encrypted under it, so if it is lost with ' +
  'this machine, nobody can ever restore them. Then prove it with "bkp-coordinator recovery confirm-key".';

/** Shows that its sender holds the key, and says nothing about it. Unlike the fingerprint, it is not in storage. */
export function possessionProof(key: MasterKey): string {
  return key.derive('proof of possession').toString('hex');
}
