import 'reflect-metadata';
import { createPublicKey, KeyObject, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';
import type { Clock } from '../../shared/clock.js';
import { fromNow, type Context } from '../context.js';
import type { Singletons } from '../database/collections.js';
import { establishSingleton } from '../database/singletons.js';
import { errors } from '../errors.js';
import { sha256Hex } from '../keys/digest.js';
import type { MasterKey } from '../keys/master-key.js';
import { AGENT_CERTIFICATE_LIFETIME, AUTHORITY_LIFETIME, CERTIFICATE_BACKDATING } from '../margins.js';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const KEY_NAME = "certificate authority's key";
/** An agent's certificate is named with this and its id. */
export const AGENT_NAME_PREFIX = 'bkp agent ';

export interface TlsIdentity {
  key: string;
  /** The chain, ending with the CA, which is where a new agent finds it. */
  cert: string;
}

export interface AgentCertificate {
  pem: string;
  fingerprint: string;
  renew_after: Date;
  expires_at: Date;
}

/** The fleet's own certificate authority. Every coordinator of a fleet opens the same one. */
export class Authority {
  readonly pem: string;
  readonly fingerprint: Buffer;

  constructor(
    private readonly certificate: x509.X509Certificate,
    private readonly key: webcrypto.CryptoKey,
    private readonly clock: Clock,
  ) {
    this.pem = `${certificate.toString('pem')}\n`;
    this.fingerprint = Buffer.from(fingerprintOf(certificate), 'hex');
  }

  /** A new key and certificate for this process. The key is never stored. */
  async serverIdentity(...hosts: string[]): Promise<TlsIdentity> {
    const { publicKey, privateKey } = await generateKeys();
    const names = [...new Set([...hosts, 'localhost', '127.0.0.1', '::1'])];
    const certificate = await this.issue(
      'bkp coordinator',
      await x509.PublicKey.create(publicKey),
      this.certificate.notAfter,
      [
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
        new x509.SubjectAlternativeNameExtension(
          names.map((value) => ({ type: isIP(value) ? 'ip' : 'dns', value })),
        ),
      ],
    );
    return {
      key: KeyObject.from(privateKey).export({ type: 'pkcs8', format: 'pem' }).toString(),
      cert: `${certificate.toString('pem')}\n${this.pem}`,
    };
  }

  /** Good for a client only, so that no device can pose as the coordinator to another. */
  async certifyAgent(agentId: string, publicKeyDer: Buffer): Promise<AgentCertificate> {
    const expires_at = fromNow(this.clock, AGENT_CERTIFICATE_LIFETIME);
    const certificate = await this.issue(
      AGENT_NAME_PREFIX + agentId,
      parsePublicKey(publicKeyDer),
      expires_at,
      [new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.clientAuth])],
    );
    return {
      pem: `${certificate.toString('pem')}\n`,
      fingerprint: fingerprintOf(certificate),
      renew_after: fromNow(this.clock, AGENT_CERTIFICATE_LIFETIME / 3),
      expires_at,
    };
  }

  private async issue(
    name: string,
    publicKey: x509.PublicKey,
    notAfter: Date,
    extensions: x509.Extension[],
  ): Promise<x509.X509Certificate> {
    return x509.X509CertificateGenerator.create({
      subject: [{ CN: [name] }],
      issuer: this.certificate.subjectName,
      notBefore: fromNow(this.clock, -CERTIFICATE_BACKDATING),
      notAfter,
      publicKey,
      signingKey: this.key,
      signingAlgorithm: ALGORITHM,
      extensions: [
        new x509.BasicConstraintsExtension(false, undefined, true),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        await x509.AuthorityKeyIdentifierExtension.create(this.certificate.publicKey),
        ...extensions,
      ],
    });
  }
}

export async function openAuthority({ db, clock }: Context, masterKey: MasterKey): Promise<Authority> {
  const stored = await establishSingleton(db, 'authority', () => createAuthority(clock, masterKey));
  const pkcs8 = masterKey.decrypt(KEY_NAME, stored.encrypted_key);
  const key = await webcrypto.subtle.importKey('pkcs8', pkcs8, ALGORITHM, false, ['sign']);
  return new Authority(new x509.X509Certificate(stored.certificate), key, clock);
}

async function createAuthority(clock: Clock, masterKey: MasterKey): Promise<Singletons['authority']> {
  const keys = await generateKeys();
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name: [{ CN: ['bkp certificate authority'] }],
    notBefore: fromNow(clock, -CERTIFICATE_BACKDATING),
    notAfter: fromNow(clock, AUTHORITY_LIFETIME),
    keys,
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  const pkcs8 = Buffer.from(await webcrypto.subtle.exportKey('pkcs8', keys.privateKey));
  return { certificate: certificate.toString('pem'), encrypted_key: masterKey.encrypt(KEY_NAME, pkcs8) };
}

function generateKeys(): Promise<webcrypto.CryptoKeyPair> {
  return webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
}

function fingerprintOf(certificate: x509.X509Certificate): string {
  return sha256Hex(new Uint8Array(certificate.rawData));
}

/** OpenSSL reads the agent's bytes, and only its own encoding of them goes further. */
function parsePublicKey(der: Buffer): x509.PublicKey {
  let key: KeyObject;
  try {
    key = createPublicKey({ key: der, format: 'der', type: 'spki' });
  } catch {
    throw errors.public_key_invalid();
  }
  if (key.asymmetricKeyDetails?.namedCurve !== 'prime256v1') throw errors.public_key_invalid();
  return new x509.PublicKey(key.export({ type: 'spki', format: 'pem' }).toString());
}
