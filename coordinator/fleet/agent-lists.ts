import type { Filter } from 'mongodb';
import type { Scope } from '../access/principal.js';
import { fromNow, type Context } from '../context.js';
import { containing } from '../database/containing.js';
import { ID_PATTERN } from '../database/ids.js';
import { findPage, type Page, type PageRequest } from '../database/paging.js';
import { errors } from '../errors.js';
import { SILENCE_LIMIT } from '../margins.js';
import type { Agent } from './agents.js';
import { rosterOf } from './roster.js';

export const FEW_DEVICES = 2000;

export interface AgentQuery extends PageRequest {
  online?: boolean | undefined;
  /** Part of its device's name. */
  search?: string | undefined;
}

/** Those that are not revoked. */
export async function listAgents(context: Context, scope: Scope, query: AgentQuery): Promise<Page<Agent>> {
  if (query.cursor !== undefined && !ID_PATTERN.test(query.cursor))
    throw errors.invalid_request('cursor: must be the "next" of an earlier page');
  const connected: Filter<Agent> = {
    link_id: { $type: 'string' },
    last_heartbeat_at: { $gt: fromNow(context.clock, -SILENCE_LIMIT) },
  };
  const presence = query.online === undefined ? {} : query.online ? connected : { $nor: [connected] };
  const filter = { ...scope, revoked: false, ...presence };
  const { search } = query;
  const wanted = search === undefined ? filter : await narrowedByName(context, scope, filter, search, query);
  return findPage(context.db.agents, wanted, query);
}

/** Narrows `filter` to agents whose device's name has `part`, of which a page needs only the first. */
async function narrowedByName(
  context: Context,
  scope: Scope,
  filter: Filter<Agent>,
  part: string,
  { cursor = '', limit }: PageRequest,
): Promise<Filter<Agent>> {
  const pattern = new RegExp(containing(part).$regex, 'iu');
  const devices = new Set((await rosterOf(context)).named(scope, pattern, Infinity));
  if (devices.size <= FEW_DEVICES) return { ...filter, device_id: { $in: [...devices] } };

  // Too many to look up one by one, and so common that reading agents in order soon fills a page.
  const ids: string[] = [];
  const options = { sort: { _id: 1 }, projection: { device_id: 1 }, batchSize: FEW_DEVICES } as const;
  for await (const agent of context.db.agents.find({ ...filter, _id: { $gt: cursor } }, options)) {
    if (devices.has(agent.device_id) && ids.push(agent._id) > limit) break;
  }
  return { $and: [{ _id: { $in: ids } }] };
}
