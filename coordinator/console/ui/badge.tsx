import type { ReactNode } from 'react';
import type { Device, Job } from '../api/types.js';

export type Tone = 'good' | 'warning' | 'bad' | 'busy' | 'neutral';

interface Look {
  label: string;
  tone: Tone;
}

/** Worst first. */
export const DEVICE_STATES: Record<Device['state'], Look> = {
  failing: { label: 'Failing', tone: 'bad' },
  never_backed_up: { label: 'Never backed up', tone: 'neutral' },
  stale: { label: 'Stale', tone: 'warning' },
  compliant: { label: 'Compliant', tone: 'good' },
};

export const JOB_STATES: Record<Job['state'], Look> = {
  pending: { label: 'Pending', tone: 'neutral' },
  running: { label: 'Running', tone: 'busy' },
  succeeded: { label: 'Succeeded', tone: 'good' },
  failed: { label: 'Failed', tone: 'bad' },
  canceled: { label: 'Canceled', tone: 'neutral' },
};

export function Badge({ tone = 'neutral', children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return (
    <span className="badge" data-tone={tone}>
      {children}
    </span>
  );
}

export function StateBadge({ state }: { state: Device['state'] | Job['state'] }): ReactNode {
  const { label, tone } = { ...DEVICE_STATES, ...JOB_STATES }[state];
  return <Badge tone={tone}>{label}</Badge>;
}
