import type { Filter } from 'mongodb';
import { withNames, type Names } from '../attention/names.js';
import type { Context } from '../context.js';
import { ALERT_KINDS, type Alert, type AlertKind } from './alert.js';

/** However many alerts a message counts, it names this many of each sort. */
const MOST_NAMED = 50;

export interface Tally {
  count: number;
  kinds: { kind: AlertKind; count: number }[];
  items: (Alert & Names)[];
}

/** What one message tells. An alert that opened and ended between two messages is among the resolved only. */
export interface Digest {
  opened: Tally;
  resolved: Tally;
}

/** The news of the passes after `from`, up to `to`. Without a `from` it is all that is open. */
export async function digestOf(
  context: Context,
  tenant_id: string | null,
  from: number | null,
  to: number,
): Promise<Digest> {
  const scope = tenant_id === null ? {} : { tenant_id };
  const opening = { ...scope, open: true, opened_in: { $gt: from ?? 0, $lte: to }, acknowledged_until: null };
  const ending: Filter<Alert> = {
    ...scope,
    open: false,
    resolved_in: { $gt: from ?? to, $lte: to },
    resolution: { $ne: 'replaced' },
  };
  const [opened, resolved] = await Promise.all([tally(context, opening), tally(context, ending)]);
  if (opened.count === 0 || resolved.count === 0) return { opened, resolved };
  // What has come back has not recovered, and a receiver that heard so would close a live incident.
  const back = await keysInBoth(context, opening, ending);
  return { opened, resolved: await tally(context, { ...ending, key: { $nin: back } }) };
}

function keysInBoth({ db }: Context, open: Filter<Alert>, closed: Filter<Alert>): Promise<string[]> {
  return db.alerts
    .aggregate<{ _id: string }>([
      { $match: { $or: [open, closed] } },
      { $group: { _id: '$key', states: { $addToSet: '$open' } } },
      { $match: { states: { $size: 2 } } },
    ])
    .map(({ _id }) => _id)
    .toArray();
}

async function tally(context: Context, filter: Filter<Alert>): Promise<Tally> {
  const { alerts } = context.db;
  const groups = await alerts
    .aggregate<{ _id: AlertKind; count: number }>([
      { $match: filter },
      { $group: { _id: '$kind', count: { $sum: 1 } } },
    ])
    .toArray();
  const kinds = ALERT_KINDS.flatMap((kind) =>
    groups.filter(({ _id }) => _id === kind).map(({ count }) => ({ kind, count })),
  );
  const first =
    kinds.length > 0 ? await alerts.find(filter, { sort: { order: 1 }, limit: MOST_NAMED }).toArray() : [];
  return {
    count: kinds.reduce((sum, { count }) => sum + count, 0),
    kinds,
    items: await withNames(context, first),
  };
}
