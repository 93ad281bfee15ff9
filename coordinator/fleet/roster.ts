import type { Filter } from 'mongodb';
import type { Scope } from '../access/principal.js';
import type { Context } from '../context.js';
import { ChangeFeed, EVERYTHING } from '../database/change-feed.js';
import type { Collections } from '../database/collections.js';
import { sharedRuns } from '../shared-runs.js';
import type { Device } from './devices.js';
import { recordEndedRuns } from './last-run.js';
import { keysOf } from './state.js';
import { entriesAt, TALLIED_FIELDS, Tally, type Entry, type TalliedDevice } from './tally.js';

/** Small, so that reading a whole fleet never holds the event loop for long. */
const BATCH = 2000;
const MOST_CHANGES = 20_000;

/**
 * A few facts of every device, in memory, with their sums. Before each use it reads the devices that any
 * coordinator has changed, or that time has. So it is exact, and costs what has happened, whatever the fleet's size.
 */
class Roster {
  private readonly entries = new Map<string, Entry>();
  /** By customer, and under undefined for the platform. */
  private readonly tallies = new Map<string | undefined, Tally>();
  private readonly feed: ChangeFeed<Device>;
  private time = new Date(0);

  readonly update = sharedRuns(async () => {
    await recordEndedRuns(this.context);
    await this.feed.follow((changed) => this.read(changed));
  });

  constructor(private readonly context: Context) {
    this.feed = new ChangeFeed(context.db.devices, MOST_CHANGES, [...TALLIED_FIELDS]);
  }

  /** It goes on changing, so take what is needed from it at once. */
  tallyOf({ tenant_id }: Scope): Tally {
    let tally = this.tallies.get(tenant_id);
    if (!tally) this.tallies.set(tenant_id, (tally = new Tally()));
    return tally;
  }

  /** The ids of the devices whose names match, unless there are more than `most`. */
  named({ tenant_id }: Scope, pattern: RegExp, most: number): string[] | undefined {
    const ids: string[] = [];
    for (const [id, entry] of this.entries) {
      const isInScope = tenant_id === undefined || entry.tenant_id === tenant_id;
      if (isInScope && pattern.test(entry.name) && ids.push(id) > most) return undefined;
    }
    return ids;
  }

  private async read(changed: string[] | typeof EVERYTHING): Promise<void> {
    const { db, clock } = this.context;
    const now = clock.now();
    if (changed === EVERYTHING) {
      this.entries.clear();
      this.tallies.clear();
    }
    const which =
      changed === EVERYTHING ? {} : { $or: [{ _id: { $in: changed } }, ...turning(this.time, now)] };
    const devices = db.devices
      .find(which, { batchSize: BATCH })
      .project<TalliedDevice>(Object.fromEntries(TALLIED_FIELDS.map((field) => [field, 1])));
    const entryOf = entriesAt(now);
    for await (const device of devices) this.enter(device._id, entryOf(device));
    this.time = now;
  }

  private enter(id: string, entry: Entry): void {
    const before = this.entries.get(id);
    this.entries.set(id, entry);
    if (before) this.count(before, -1);
    this.count(entry, 1);
  }

  private count(entry: Entry, times: 1 | -1): void {
    this.tallyOf({}).add(entry, times);
    this.tallyOf(entry).add(entry, times);
  }
}

/** The devices that turn stale, or whose acknowledgement ends, between two times. A clock can be set back. */
function turning(one: Date, other: Date): Filter<Device>[] {
  const [from, to] = one < other ? [one, other] : [other, one];
  return [
    { state_key: { $gte: keysOf('stale', from).$lt, $lt: keysOf('stale', to).$lt } },
    { 'acknowledgement.until': { $gte: from, $lte: to } },
  ];
}

/** Each lives as long as its connection, whose closing also ends its change stream. */
const rosters = new WeakMap<Collections, Roster>();

/** The roster as it is now. */
export async function rosterOf(context: Context): Promise<Roster> {
  const roster = rosters.get(context.db) ?? new Roster(context);
  rosters.set(context.db, roster);
  await roster.update();
  return roster;
}
