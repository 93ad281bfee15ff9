import { z } from 'zod';
import { policySchema } from '../../../shared/policy.js';
import { mapPage } from '../../database/paging.js';
import {
  getAgent,
  isOnline,
  listAgents,
  revokeAgents,
  workingCopyBytes,
  type Agent,
} from '../../fleet/agents.js';
import { isoOrNull, pageOf, pageQuery, route, timeField } from '../route.js';

const agentView = z.object({
  id: z.string(),
  tenant: z.string(),
  device_id: z.string(),
  hostname: z.string(),
  version: z.string().nullable(),
  platform: z.string().nullable(),
  online: z.boolean(),
  revoked: z.boolean(),
  enrolled_at: timeField,
  last_heartbeat_at: timeField.nullable(),
  working_copy_bytes: z.number().nullable(),
  policy: policySchema.nullable(),
});

function viewOf(agent: Agent, now: Date): z.infer<typeof agentView> {
  const { device_id, hostname, version, platform, revoked, policy } = agent;
  return {
    id: agent._id,
    tenant: agent.tenant_id,
    device_id,
    hostname,
    version,
    platform,
    online: isOnline(agent, now),
    revoked,
    enrolled_at: agent.enrolled_at.toISOString(),
    last_heartbeat_at: isoOrNull(agent.last_heartbeat_at),
    working_copy_bytes: workingCopyBytes(agent),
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
    query: pageQuery,
    result: pageOf(agentView),
    handle: async (services, { scope, query }) =>
      mapPage(await listAgents(services, scope, query), (agent) => viewOf(agent, services.clock.now())),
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
      return viewOf(await getAgent(services, scope, id), services.clock.now());
    },
  }),
];
