import { generateKeyPairSync } from 'node:crypto';
import { EnrollmentServiceClient, type Certificate } from '../../shared/generated/bkp/v1/enrollment.js';
import { identityFile, readIdentity, type Identity } from '../state/identity.js';
import { call, present } from './calls.js';
import { Coordinators } from './coordinators.js';

export interface KeyPair {
  publicKey: Buffer;
  privateKey: string;
}

export function makeKeyPair(): KeyPair {
  return generateKeyPairSync('ec', {
    namedCurve: 'P-256',
    publicKeyEncoding: { type: 'spki', format: 'der' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  });
}

export function certified(
  key: KeyPair,
  certificate: Certificate | undefined,
): Pick<Identity, 'key_pem' | 'certificate_pem' | 'ca_pem' | 'renew_after'> {
  const { pem, caPem, renewAfter } = present(certificate, 'certificate');
  const renewal = new Date(renewAfter).toISOString();
  return { key_pem: key.privateKey, certificate_pem: pem, ca_pem: caPem, renew_after: renewal };
}

/** Replaces the key and its certificate if that is due, and says whether it was. */
export async function renewIfDue(folder: string, now: Date, signal: AbortSignal): Promise<boolean> {
  const identity = readIdentity(folder);
  if (now < new Date(identity.renew_after)) return false;
  const key = makeKeyPair();
  const coordinators = new Coordinators(identity, signal);
  try {
    const { certificate } = await coordinators.use((connection) => {
      const client = connection.client(EnrollmentServiceClient);
      const { address } = connection.endpoint;
      return call(client.renew.bind(client), { publicKey: key.publicKey }, { address, signal });
    });
    // Read again, since a Welcome may have brought new addresses meanwhile.
    identityFile(folder).write({ ...readIdentity(folder), ...certified(key, certificate) });
    return true;
  } finally {
    coordinators.close();
  }
}
