import { join } from 'node:path';
import { z } from 'zod';
import { StateFile } from '../../shared/state-file.js';
import { agentErrors } from '../errors.js';

// Key and certificate share a file, so that no crash can leave one without the other.
const identitySchema = z.object({
  version: z.literal(1),
  coordinator: z.string(),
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
