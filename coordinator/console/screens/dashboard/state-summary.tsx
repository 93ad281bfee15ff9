import type { ReactNode } from 'react';
import type { Device } from '../../api/types.js';
import { DEVICE_STATES } from '../../ui/badge.js';
import { formatCount, formatNumber } from '../../ui/format.js';
import { Link } from '../../ui/link.js';
import './state-summary.css';

type State = Device['state'];

export type StateCounts = Record<State | 'total', number>;

export const STATES = Object.keys(DEVICE_STATES) as State[];

const MEANINGS: Record<State, string> = {
  failing: 'The last run failed',
  never_backed_up: 'No backup has completed',
  stale: 'Past their tolerance',
  compliant: 'Backed up in time',
};

export function devicesPath(tenant: string | undefined, state?: State): string {
  return `/devices?${new URLSearchParams({ ...(tenant && { customer: tenant }), ...(state && { state }) })}`;
}

/** How many devices are in each state, with a way to each list. */
export function StateSummary({
  counts,
  tenant,
}: {
  counts: StateCounts;
  tenant: string | undefined;
}): ReactNode {
  return (
    <>
      <div className="states">
        <Link to={devicesPath(tenant)}>
          <span>Devices</span> <strong>{formatNumber(counts.total)}</strong> <small>Retired ones aside</small>
        </Link>
        {STATES.map((state) => (
          <Link key={state} to={devicesPath(tenant, state)} data-tone={DEVICE_STATES[state].tone}>
            <span>{DEVICE_STATES[state].label}</span> <strong>{formatNumber(counts[state])}</strong>{' '}
            <small>{MEANINGS[state]}</small>
          </Link>
        ))}
      </div>
      <StateBar counts={counts} />
    </>
  );
}

export function StateBar({ counts }: { counts: StateCounts }): ReactNode {
  const label = `${formatNumber(counts.compliant)} of ${formatCount(counts.total, 'device')} compliant`;
  return (
    <div className="state-bar" role="img" aria-label={label} title={label}>
      {STATES.filter((state) => counts[state] > 0).map((state) => (
        <span key={state} data-tone={DEVICE_STATES[state].tone} style={{ flexGrow: counts[state] }} />
      ))}
    </div>
  );
}
