import type { Filter } from 'mongodb';
import type { Policy } from '../../shared/policy.js';
import type { AgentCertificate } from '../access/authority.js';
import type { Scope } from '../access/principal.js';
import type { Context } from '../context.js';
import { unlessDuplicate } from '../database/failures.js';
import { errors } from '../errors.js';
import { endAttempt } from '../jobs/attempts.js';
import { leaseOf } from '../jobs/lease.js';
import { REVOKED } from '../jobs/outcome.js';
import { openJobsOf } from '../jobs/queue.js';
import { SILENCE_LIMIT } from '../margins.js';
import type { ReportedPlugin } from '../sources/catalog.js';
import type { Device } from './devices.js';

type KnownCertificate = Pick<AgentCertificate, 'fingerprint' | 'expires_at'>;

/** One enrolment of a device. What it says about itself is for display, and is never trusted. */
export interface Agent {
  _id: string;
  tenant_id: string;
  device_id: string;
  /** The newest, and the one that asked for it. */
  certificates: KnownCertificate[];
  revoked: boolean;
  /** It came from a copy of the database, so `certificates` may lack its newest. */
  recovered?: true;
  enrolled_at: Date;
  /** Names its open stream, on whichever coordinator. */
  link_id: string | null;
  last_heartbeat_at: Date | null;
  hostname: string;
  version: string | null;
  platform: string | null;
  policy: Policy | null;
  /** Those installed on the device. Absent until it has said. */
  plugins?: ReportedPlugin[];
  working_copies: { source: string; bytes: number }[];
}

/** Makes `id` the device's one agent, revoking any other. If that agent exists, it is given as it is. */
export async function installAgent(
  context: Context,
  device: Device,
  id: string,
  { fingerprint, expires_at }: KnownCertificate,
  hostname: string,
): Promise<Agent> {
  for (;;) {
    const agent = await context.db.agents.findOne({ _id: id });
    if (agent) return agent;
    await revokeAgents(context, { device_id: device._id, _id: { $ne: id } });
    await unlessDuplicate(
      context.db.agents.insertOne({
        _id: id,
        tenant_id: device.tenant_id,
        device_id: device._id,
        certificates: [{ fingerprint, expires_at }],
        revoked: false,
        enrolled_at: context.clock.now(),
        link_id: null,
        last_heartbeat_at: null,
        hostname,
        version: null,
        platform: null,
        policy: null,
        working_copies: [],
      }),
    );
  }
}

export function findAgentByCertificate({ db, clock }: Context, fingerprint: string): Promise<Agent | null> {
  return db.agents.findOne({
    certificates: { $elemMatch: { fingerprint, expires_at: { $gt: clock.now() } } },
    revoked: false,
  });
}

/** Adds a certificate, and retires every other but the one `inUse`. */
export async function rotateCertificate(
  { db }: Context,
  agent: Agent,
  inUse: string,
  { fingerprint, expires_at }: KnownCertificate,
): Promise<void> {
  const kept = agent.certificates.filter((certificate) => certificate.fingerprint === inUse);
  const { matchedCount } = await db.agents.updateOne(
    { _id: agent._id, revoked: false, 'certificates.fingerprint': inUse },
    { $set: { certificates: [...kept, { fingerprint, expires_at }] } },
  );
  if (matchedCount === 0) throw errors.agent_unknown();
}

/** What they were running is queued again at once, for the device's next agent. */
export async function revokeAgents(context: Context, which: Filter<Agent>): Promise<void> {
  const standing = { ...which, revoked: false };
  const deviceIds = await context.db.agents.distinct('device_id', standing);
  await context.db.agents.updateMany(standing, { $set: { revoked: true, link_id: null } });
  for (const job of await openJobsOf(context, deviceIds)) await endAttempt(context, leaseOf(job), REVOKED);
}

export async function getAgent({ db }: Context, scope: Scope, id: string): Promise<Agent> {
  const agent = await db.agents.findOne({ ...scope, _id: id });
  if (!agent) throw errors.not_found('agent');
  return agent;
}

/** By device id. */
export async function agentsOf({ db }: Context, devices: Device[]): Promise<Map<string, Agent>> {
  const ids = devices.map(({ _id }) => _id);
  const agents = await db.agents.find({ device_id: { $in: ids }, revoked: false }).toArray();
  return new Map(agents.map((agent) => [agent.device_id, agent]));
}

export function isOnline({ link_id, last_heartbeat_at }: Agent, now: Date): boolean {
  return link_id !== null && now.getTime() - (last_heartbeat_at?.getTime() ?? 0) < SILENCE_LIMIT;
}

/** Null until the agent has measured a source. */
export function workingCopyBytes({ working_copies }: Agent): number | null {
  return working_copies.length === 0 ? null : working_copies.reduce((sum, { bytes }) => sum + bytes, 0);
}
