import { randomBytes } from 'node:crypto';
import { ENROLLMENT_SECRET_BYTES } from '../../shared/enrollment-token.js';
import { fromNow, type Context } from '../context.js';
import { newId } from '../database/ids.js';
import { errors } from '../errors.js';
import { installAgent, type Agent } from '../fleet/agents.js';
import { findDevice, type Device } from '../fleet/devices.js';
import { sha256Hex } from '../keys/digest.js';
import { ENROLLMENT_LIFETIME } from '../margins.js';
import type { AgentCertificate, Authority } from './authority.js';

export interface Enrollment {
  /** The secret's hash. The secret itself is never stored. */
  _id: string;
  device_id: string;
  /** Chosen beforehand, so that a repeated call makes the same agent. */
  agent_id: string;
  expires_at: Date;
  used: { public_key_hash: string; certificate: AgentCertificate } | null;
}

/** One new secret for each device. */
export async function openEnrollments<Named extends { id: string }>(
  { db, clock }: Context,
  devices: Named[],
): Promise<{ device: Named; secret: Buffer; expiresAt: Date }[]> {
  const expiresAt = fromNow(clock, ENROLLMENT_LIFETIME);
  const opened = devices.map((device) => ({
    device,
    secret: randomBytes(ENROLLMENT_SECRET_BYTES),
    expiresAt,
  }));
  await db.enrollments.insertMany(
    opened.map(({ device, secret }) => ({
      _id: sha256Hex(secret),
      device_id: device.id,
      agent_id: newId(),
      expires_at: expiresAt,
      used: null,
    })),
  );
  return opened;
}

/** Spends a token on one key. Only that key can repeat the call, and it gets the same answer. */
export async function enroll(
  context: Context,
  authority: Authority,
  request: { secret: Buffer; publicKey: Buffer; hostname: string },
): Promise<{ agent: Agent; device: Device; certificate: AgentCertificate }> {
  const { db, clock } = context;
  const valid = { _id: sha256Hex(request.secret), expires_at: { $gt: clock.now() } };
  const enrollment = await db.enrollments.findOne(valid);
  const device = enrollment && (await findDevice(context, {}, enrollment.device_id));
  if (!enrollment || !device) throw errors.enrollment_token_refused();

  const public_key_hash = sha256Hex(request.publicKey);
  if (!enrollment.used) {
    const certificate = await authority.certifyAgent(enrollment.agent_id, request.publicKey);
    await db.enrollments.updateOne(
      { ...valid, used: null },
      { $set: { used: { public_key_hash, certificate } } },
    );
  }
  const used = (await db.enrollments.findOne(valid))?.used;
  if (used?.public_key_hash !== public_key_hash) throw errors.enrollment_token_refused();

  const { certificate } = used;
  const agent = await installAgent(context, device, enrollment.agent_id, certificate, request.hostname);
  if (agent.revoked) throw errors.enrollment_token_refused();
  return { agent, device, certificate };
}
