import type { Filter } from 'mongodb';
import type { Scope } from '../access/principal.js';
import { fromNow, type Context } from '../context.js';
import { ID_PATTERN } from '../database/ids.js';
import { findPage, type Page, type PageRequest } from '../database/paging.js';
import { errors } from '../errors.js';
import { SILENCE_LIMIT } from '../margins.js';
import { agentsOf, isOnline, type Agent } from './agents.js';
import { listDevices } from './device-lists.js';

export interface AgentQuery extends PageRequest {
  online?: boolean | undefined;
  /** Part of its device's name. */
  search?: string | undefined;
}

/** Those that are not revoked. */
export function listAgents(context: Context, scope: Scope, query: AgentQuery): Promise<Page<Agent>> {
  if (query.search !== undefined) return searchAgents(context, scope, query);
  if (query.cursor !== undefined && !ID_PATTERN.test(query.cursor))
    throw errors.invalid_request('cursor: must be the "next" of an earlier page');
  const connected: Filter<Agent> = {
    link_id: { $ne: null },
    last_heartbeat_at: { $gt: fromNow(context.clock, -SILENCE_LIMIT) },
  };
  const presence = query.online === undefined ? {} : query.online ? connected : { $nor: [connected] };
  return findPage(context.db.agents, { ...scope, revoked: false, ...presence }, query);
}

/** A page covers `limit` devices, so it can hold fewer agents. */
async function searchAgents(
  context: Context,
  scope: Scope,
  { online, ...page }: AgentQuery,
): Promise<Page<Agent>> {
  const { items: devices, next } = await listDevices(context, scope, page);
  const agents = await agentsOf(context, devices);
  const items = devices
    .flatMap(({ _id }) => agents.get(_id) ?? [])
    .filter((agent) => online === undefined || online === isOnline(agent, context.clock.now()));
  return { items, next };
}
