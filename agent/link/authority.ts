import { createHash, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { isIP } from 'node:net';
import { addAbortSignal } from 'node:stream';
import { connect, type DetailedPeerCertificate } from 'node:tls';
import { splitAddress } from '../../shared/address.js';
import { SECOND } from '../../shared/clock.js';
import { BkpError, messageOf } from '../../shared/coded-error.js';
import { addressesIn, type EnrollmentToken } from '../../shared/enrollment-token.js';
import { openTunnel } from '../../shared/network/tunnel.js';
import { agentErrors } from '../errors.js';
import { endpointsOf, firstToAnswer, type Endpoint } from './endpoints.js';

const HANDSHAKE_TIME = 20 * SECOND;

/** The CA certificate that a token names by its fingerprint, as PEM. */
export async function fetchAuthority(token: EnrollmentToken): Promise<string> {
  return firstToAnswer(await endpointsOf(addressesIn(token)), async (endpoint, signal) => {
    const chain = await presentedChain(endpoint, signal).catch((error: unknown) => {
      if (error instanceof BkpError) throw error;
      throw agentErrors.coordinator_unreachable(endpoint.address, messageOf(error));
    });
    const authority = chain.find((der) =>
      createHash('sha256').update(der).digest().equals(token.caFingerprint),
    );
    if (!authority) throw agentErrors.coordinator_untrusted(endpoint.address);
    return new X509Certificate(authority).toString();
  });
}

async function presentedChain({ address, ip, proxy }: Endpoint, signal: AbortSignal): Promise<Buffer[]> {
  const { host, port } = splitAddress(address);
  const socket = connect({
    socket: proxy && (await openTunnel(proxy, address)),
    host: ip ?? host,
    port,
    servername: isIP(host) ? undefined : host,
    ALPNProtocols: ['h2'],
    // Nothing is sent on this connection, and nothing from it is trusted but by its fingerprint.
    rejectUnauthorized: false,
  });
  addAbortSignal(signal, socket);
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
