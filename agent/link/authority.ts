import { createHash, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { isIP } from 'node:net';
import { connect, type DetailedPeerCertificate } from 'node:tls';
import { SECOND } from '../../shared/clock.js';
import { messageOf } from '../../shared/coded-error.js';
import type { EnrollmentToken } from '../../shared/enrollment-token.js';
import { agentErrors } from '../errors.js';

const HANDSHAKE_TIME = 20 * SECOND;

/** The CA certificate that a token names by its fingerprint, as PEM. */
export async function fetchAuthority({ address, caFingerprint }: EnrollmentToken): Promise<string> {
  const chain = await presentedChain(address).catch((error: unknown) => {
    throw agentErrors.coordinator_unreachable(address, messageOf(error));
  });
  const authority = chain.find((der) => createHash('sha256').update(der).digest().equals(caFingerprint));
  if (!authority) throw agentErrors.coordinator_untrusted(address);
  return new X509Certificate(authority).toString();
}

async function presentedChain(address: string): Promise<Buffer[]> {
  const colon = address.lastIndexOf(':');
  const host = address.slice(0, colon).replace(/^\[|\]$/g, '');
  const socket = connect({
    host,
    port: Number(address.slice(colon + 1)),
    servername: isIP(host) ? undefined : host,
    ALPNProtocols: ['h2'],
    // Nothing is sent on this connection, and nothing from it is trusted but by its fingerprint.
    rejectUnauthorized: false,
  });
  socket.setTimeout(HANDSHAKE_TIME, () => socket.destroy(new Error('it did not answer')));
  try {
    await once(socket, 'secureConnect');
    // A self-signed certificate is its own issuer.
    const chain = new Set<DetailedPeerCertificate>([socket.getPeerCertificate(true)]);
    for (const { issuerCertificate } of chain) if (issuerCertificate) chain.add(issuerCertificate);
    return [...chain].flatMap(({ raw }) => (raw ? [raw] : []));
  } finally {
    socket.destroy();
  }
}
