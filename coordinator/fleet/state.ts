import type { Device } from './devices.js';

/** Worst first. */
export const STATES = ['failing', 'never_backed_up', 'stale', 'compliant'] as const;
export const REASONS = ['offline', 'incomplete', 'error'] as const;
export const SEVERITY = {
  failing: 'high',
  never_backed_up: 'medium',
  stale: 'medium',
  compliant: 'none',
} as const;

export type State = (typeof STATES)[number];
export type Reason = (typeof REASONS)[number];

/** The last backup job to succeed or fail. */
export interface LastRun {
  job_id: string;
  /** Orders a device's runs, whatever the clocks of the coordinators that ended them. */
  fence: number;
  finished_at: Date;
  failure: { reason: Reason; message: string } | null;
}

export interface Acknowledgement {
  until: Date;
  note: string | null;
  by: string;
}

/** The first rule that matches wins. */
export function stateOf({ last_run }: Pick<Device, 'last_run'>, staleAt: Date | null, now: Date): State {
  if (last_run?.failure) return 'failing';
  if (staleAt === null) return 'never_backed_up';
  return now > staleAt ? 'stale' : 'compliant';
}

/** Without a failed run to blame, the device is either away, or there and yet without a whole backup in time. */
export function reasonOf(
  { last_run }: Pick<Device, 'last_run'>,
  state: State,
  online: boolean,
): Reason | null {
  if (state === 'compliant') return null;
  return last_run?.failure?.reason ?? (online ? 'incomplete' : 'offline');
}

/**
 * A unique text that sorts devices worst first: the failing, the never backed up, then the rest by `stale_at`.
 * Each state is a range of keys, and time only moves the boundary between the last two. So one index filters,
 * counts, sorts and pages by state, and nothing has to be written when a device turns stale.
 */
export function stateKey({ _id, last_run }: Pick<Device, '_id' | 'last_run'>, staleAt: Date | null): string {
  const group = last_run?.failure ? 0 : staleAt === null ? 1 : 2;
  return `${group} ${staleAt?.toISOString() ?? ''} ${_id}`;
}

/** The `stale_at` that a key was made from, without the cost of unrolling a schedule. */
export function staleAtIn(key: string | null): Date | null {
  const time = key?.split(' ')[1];
  return time ? new Date(time) : null;
}

export function keysOf(state: State, now: Date): { $gte: string; $lt: string } {
  const present = `2 ${now.toISOString()}`;
  const ranges = {
    failing: { $gte: '0', $lt: '1' },
    never_backed_up: { $gte: '1', $lt: '2' },
    stale: { $gte: '2', $lt: present },
    compliant: { $gte: present, $lt: '3' },
  };
  return ranges[state];
}
