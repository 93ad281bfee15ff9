import type { Device } from './devices.js';
import { keysOf, STATES, type State } from './state.js';

export type StateCounts = Record<State | 'total' | 'acknowledged', number>;

export const TALLIED_FIELDS = [
  'tenant_id',
  'name',
  'state_key',
  'acknowledgement',
  'schedule',
  'profile_id',
  'created_at',
  'deleted',
  'deleted_at',
] as const;

export type TalliedDevice = Pick<Device, '_id' | (typeof TALLIED_FIELDS)[number]>;

/** What one device adds to a tally. */
export interface Entry {
  tenant_id: string;
  name: string;
  /** Null for a retired device. */
  state: State | null;
  /** It is not compliant, and someone knows. */
  acknowledged: boolean;
  schedule: string | null;
  profile_id: string | null;
  joined: number;
  left: number | null;
}

/** Gives the entries of devices as they stand at `now`. */
export function entriesAt(now: Date): (device: TalliedDevice) => Entry {
  const ranges = STATES.map((state) => ({ state, ...keysOf(state, now) }));
  return ({
    tenant_id,
    name,
    state_key: key,
    acknowledgement,
    schedule,
    profile_id,
    created_at,
    deleted_at,
  }) => {
    const state = ranges.find(({ $lt }) => key !== null && key < $lt)?.state ?? null;
    return {
      tenant_id,
      name,
      state,
      acknowledged: state !== 'compliant' && acknowledgement !== null && acknowledgement.until > now,
      schedule,
      profile_id,
      joined: monthNumber(created_at),
      left: deleted_at ? monthNumber(deleted_at) : null,
    };
  };
}

/** Running sums over the devices of a customer, or of the platform. */
export class Tally {
  readonly states: StateCounts = {
    total: 0,
    failing: 0,
    never_backed_up: 0,
    stale: 0,
    compliant: 0,
    acknowledged: 0,
  };
  /** How many devices have each schedule. */
  readonly schedules = new Map<string, number>();
  /** And each profile, by its id. */
  readonly profiles = new Map<string, number>();
  /** By month: how many more devices there were than in the month before. */
  private readonly arrivals = new Map<number, number>();

  add({ state, acknowledged, schedule, profile_id, joined, left }: Entry, times: 1 | -1): void {
    addAt(this.arrivals, joined, times);
    if (left !== null) addAt(this.arrivals, Math.max(left + 1, joined), -times);
    if (state === null) return;
    this.states.total += times;
    this.states[state] += times;
    if (acknowledged) this.states.acknowledged += times;
    if (schedule !== null) addAt(this.schedules, schedule, times);
    if (profile_id !== null) addAt(this.profiles, profile_id, times);
  }

  /** How many devices existed at any time in the month, in UTC, that holds `time`. */
  inMonthOf(time: Date): number {
    const last = monthNumber(time);
    return [...this.arrivals].reduce((sum, [month, more]) => (month <= last ? sum + more : sum), 0);
  }
}

function addAt<Key>(sums: Map<Key, number>, key: Key, amount: number): void {
  const sum = (sums.get(key) ?? 0) + amount;
  if (sum === 0) sums.delete(key);
  else sums.set(key, sum);
}

function monthNumber(time: Date): number {
  return 12 * time.getUTCFullYear() + time.getUTCMonth();
}
