import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { messageOf } from '../../shared/coded-error.js';
import type { TlsIdentity } from '../access/authority.js';
import { errors } from '../errors.js';
import type { TlsFiles } from '../settings.js';

/** Fails unless the two files can be read and belong together, which in the middle of a renewal they do not. */
export async function readCertificate({ certFile, keyFile }: TlsFiles): Promise<TlsIdentity> {
  try {
    const identity = { cert: await readFile(certFile, 'utf8'), key: await readFile(keyFile, 'utf8') };
    if (!new X509Certificate(identity.cert).checkPrivateKey(createPrivateKey(identity.key))) {
      throw new Error('the key is not the certificate’s');
    }
    return identity;
  } catch (error) {
    throw errors.certificate_unusable(messageOf(error));
  }
}
