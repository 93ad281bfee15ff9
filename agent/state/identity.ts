import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { StateFile } from '../../shared/state-file.js';
import { agentErrors } from '../errors.js';

const FORMER_ADDRESSES_KEPT = 8;

// Key and certificate share a file, so that no crash can leave one without the other.
const identitySchema = z.object({
  version: z.literal(1),
  /** Where it enrolled, or the last address that answered though it was not among `addresses`. */
  coordinator: z.string(),
  /** Where coordinators may be dialled, as they last said. */
  addresses: z.array(z.string()).optional(),
  /** Those that were on that list once, the latest first. */
  former_addresses: z.array(z.string()).optional(),
  agent_id: z.string(),
  device_id: z.string(),
  device_name: z.string(),
  key_pem: z.string(),
  certificate_pem: z.string(),
  ca_pem: z.string(),
  renew_after: z.iso.datetime(),
});

export type Identity = z.infer<typeof identitySchema>;

export function identityFile(folder: string): StateFile<Identity> {
  return new StateFile(join(folder, 'identity.json'), identitySchema);
}

export function readIdentity(folder: string): Identity {
  const identity = identityFile(folder).read();
  if (!identity) throw agentErrors.not_enrolled(folder);
  return identity;
}

/** Keeps the list that a coordinator gave, and the address at which it was `reached`. */
export function learnAddresses(folder: string, addresses: string[], reached: string): void {
  if (addresses.length === 0) return;
  const known = readIdentity(folder);
  const former_addresses = [...(known.addresses ?? []), ...(known.former_addresses ?? [])]
    .filter((address) => !addresses.includes(address))
    .slice(0, FORMER_ADDRESSES_KEPT);
  const learnt = {
    ...known,
    addresses,
    former_addresses,
    ...(!addresses.includes(reached) && { coordinator: reached }),
  };
  if (!isDeepStrictEqual(learnt, known)) identityFile(folder).write(learnt);
}
