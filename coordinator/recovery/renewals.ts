import type { PeerCertificate } from 'node:tls';
import { AGENT_NAME_PREFIX } from '../access/authority.js';
import type { Context } from '../context.js';
import { sha256Hex } from '../keys/digest.js';
import { noteChange } from './changes.js';

/**
 * An agent may have renewed its certificate after the copy that a recovery started from. So, once, it may show
 * one that is later than any on record, which then retires those. The CA must already have vouched for it.
 */
export async function acceptLostRenewal(context: Context, certificate: PeerCertificate): Promise<void> {
  const name = String(certificate.subject.CN);
  const expires_at = new Date(certificate.valid_to);
  if (!name.startsWith(AGENT_NAME_PREFIX) || !(expires_at > context.clock.now())) return;
  const { matchedCount } = await context.db.agents.updateOne(
    {
      _id: name.slice(AGENT_NAME_PREFIX.length),
      revoked: false,
      recovered: true,
      'certificates.expires_at': { $not: { $gte: expires_at } },
    },
    {
      $set: { certificates: [{ fingerprint: sha256Hex(certificate.raw), expires_at }] },
      $unset: { recovered: true },
    },
  );
  if (matchedCount > 0) await noteChange(context);
}
