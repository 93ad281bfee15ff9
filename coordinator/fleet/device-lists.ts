import type { Filter } from 'mongodb';
import { z } from 'zod';
import type { Scope } from '../access/principal.js';
import type { Context } from '../context.js';
import { containing } from '../database/containing.js';
import { ID_PATTERN } from '../database/ids.js';
import type { Page, PageRequest } from '../database/paging.js';
import { errors } from '../errors.js';
import type { Device } from './devices.js';
import { recordEndedRuns } from './last-run.js';
import { rosterOf } from './roster.js';
import { keysOf, type State } from './state.js';
import type { StateCounts } from './tally.js';

const FEW_MATCHES = 200;

export const DEVICE_ORDERS = ['created', 'name', 'state'] as const;

export interface DeviceQuery extends PageRequest {
  state?: State | undefined;
  acknowledged?: boolean | undefined;
  profile_id?: string | undefined;
  name?: string | undefined;
  search?: string | undefined;
  /** By default `name` for a search, `state` where one is asked for, else `created`. */
  sort?: (typeof DEVICE_ORDERS)[number] | undefined;
}

export async function listDevices(context: Context, scope: Scope, query: DeviceQuery): Promise<Page<Device>> {
  await recordEndedRuns(context);
  const now = context.clock.now();
  const { state, acknowledged, profile_id, name, search, cursor, limit } = query;
  const sort = query.sort ?? (search ? 'name' : state ? 'state' : 'created');
  const conditions: Filter<Device>[] = [scope, { deleted: false }];
  if (state) conditions.push({ state_key: keysOf(state, now) });
  else if (sort === 'state') conditions.push({ state_key: { $gte: '' } });
  if (acknowledged !== undefined) {
    conditions.push({ 'acknowledgement.until': acknowledged ? { $gt: now } : { $not: { $gt: now } } });
  }
  if (profile_id !== undefined) conditions.push({ profile_id });
  if (name !== undefined) conditions.push({ name });
  if (search !== undefined) conditions.push(await searchFor(context, scope, search));
  if (cursor !== undefined) conditions.push(beyond(sort, cursor));

  const order = { created: { _id: 1 }, name: { name: 1, _id: 1 }, state: { state_key: 1 } } as const;
  const found = await context.db.devices
    .find({ $and: conditions }, { sort: order[sort], limit: limit + 1 })
    .toArray();
  const last = found.length > limit ? found[limit - 1] : undefined;
  return { items: found.slice(0, limit), next: last ? cursorAt(sort, last) : null };
}

export async function countDevices(context: Context, scope: Scope): Promise<StateCounts> {
  return { ...(await rosterOf(context)).tallyOf(scope).states };
}

/** To find a rare name, MongoDB would read them all. It soon fills a page with a common one. */
async function searchFor(context: Context, scope: Scope, part: string): Promise<Filter<Device>> {
  const name = containing(part);
  const ids = (await rosterOf(context)).named(scope, new RegExp(name.$regex, 'iu'), FEW_MATCHES);
  return ids ? { _id: { $in: ids } } : { name };
}

type Order = (typeof DEVICE_ORDERS)[number];

const position = z.tuple([z.enum(DEVICE_ORDERS), z.string().regex(ID_PATTERN), z.string()]);

function cursorAt(sort: Order, { _id, name, state_key }: Device): string {
  const key = { created: '', name, state: state_key }[sort];
  return Buffer.from(JSON.stringify([sort, _id, key])).toString('base64url');
}

function beyond(sort: Order, cursor: string): Filter<Device> {
  const [order, id, key] = readCursor(cursor) ?? [];
  if (order !== sort || id === undefined || key === undefined) {
    throw errors.invalid_request('cursor: must be the "next" of an earlier page in the same order');
  }
  if (sort === 'created') return { _id: { $gt: id } };
  if (sort === 'state') return { state_key: { $gt: key } };
  return { name: { $gte: key }, $nor: [{ name: key, _id: { $lte: id } }] };
}

function readCursor(cursor: string): z.infer<typeof position> | undefined {
  try {
    return position.parse(JSON.parse(Buffer.from(cursor, 'base64url').toString()));
  } catch {
    return undefined;
  }
}
