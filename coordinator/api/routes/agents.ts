import { z } from 'zod';
import { policySchema } from '../../../shared/policy.js';
import type { Context } from '../../context.js';
import { listAgents } from '../../fleet/agent-lists.js';
import { getAgent, isOnline, revokeAgents, workingCopyBytes, type Agent } from '../../fleet/agents.js';
import { flagField, isoOrNull, pageOf, pageQuery, route, searchField, timeField } from '../route.js';
import { namesOf, namesView, type Names } from './names.js';

const agentView = z.object({
  id: z.string(),
  tenant: z.string(),
  device_id: z.string(),
  ...namesView.shape,
  hostname: z.string(),
  version: z.string().nullable(),
  platform: z.string().nullable(),
  online: z.boolean(),
  revoked: z.boolean(),
  enrolled_at: timeField,
  last_heartbeat_at: timeField.nullable(),
  working_copy_bytes: z.number().nullable(),
  working_copies: z.array(z.object({ source: z.string(), bytes: z.number() })).describe('By source'),
  plugins: z.array(z.object({ name: z.string(), release: z.string() })).describe('Besides the built-in ones'),
  certificate_expires_at: timeField.nullable().describe('The agent renews it by itself'),
  policy: policySchema.nullable(),
});

type AgentView = z.infer<typeof agentView>;

async function describeAgent(context: Context, agent: Agent): Promise<AgentView> {
  const names = await namesOf(context, [agent]);
  return viewOf(agent, names(agent), context.clock.now());
}

function viewOf(agent: Agent, names: Names, now: Date): AgentView {
  const { device_id, hostname, version, platform, revoked, policy } = agent;
  return {
    id: agent._id,
    tenant: agent.tenant_id,
    device_id,
    ...names,
    hostname,
    version,
    platform,
    online: isOnline(agent, now),
    revoked,
    enrolled_at: agent.enrolled_at.toISOString(),
    last_heartbeat_at: isoOrNull(agent.last_heartbeat_at),
    working_copy_bytes: workingCopyBytes(agent),
    working_copies: agent.working_copies,
    plugins: agent.plugins ?? [],
    certificate_expires_at: isoOrNull(agent.certificates.at(-1)?.expires_at),
    policy,
  };
}

export const agentRoutes = [
  route({
    method: 'GET',
    path: '/api/agents',
    summary: 'List the agents that are not revoked',
    permission: 'status:read',
    reach: 'tenant',
    query: pageQuery.extend({
      cursor: z.string().max(2000).optional().describe('The `next` of the page before'),
      online: flagField.optional(),
      search: searchField.optional().describe("Part of the device's name"),
    }),
    result: pageOf(agentView),
    async handle(services, { scope, query }) {
      const { items, next } = await listAgents(services, scope, query);
      const names = await namesOf(services, items);
      return { items: items.map((agent) => viewOf(agent, names(agent), services.clock.now())), next };
    },
  }),
  route({
    method: 'GET',
    path: '/api/agents/:id',
    summary: 'Read an agent, also a revoked one',
    permission: 'status:read',
    reach: 'tenant',
    result: agentView,
    handle: async (services, { scope, id }) => describeAgent(services, await getAgent(services, scope, id)),
  }),
  route({
    method: 'POST',
    path: '/api/agents/:id/revoke',
    summary: "Refuse an agent's certificates from now on, and cut its stream",
    permission: 'device:manage',
    reach: 'tenant',
    result: agentView,
    async handle(services, { scope, id }) {
      const { _id, device_id } = await getAgent(services, scope, id);
      await revokeAgents(services, { _id });
      services.switchboard.wake(device_id);
      return describeAgent(services, await getAgent(services, scope, id));
    },
  }),
];
