import { useSyncExternalStore, type ReactNode } from 'react';
import { SECOND } from '../../../shared/clock.js';
import { formatAge, formatTime, NONE, type TimeStyle } from './format.js';

let now = Date.now();
const ticks = new EventTarget();
setInterval(() => {
  now = Date.now();
  ticks.dispatchEvent(new Event('tick'));
}, SECOND);

function subscribe(listener: () => void): () => void {
  ticks.addEventListener('tick', listener);
  return () => ticks.removeEventListener('tick', listener);
}

/** The time, to the second. */
export function useNow(): number {
  return useSyncExternalStore(subscribe, () => now);
}

interface TimeProps {
  of: string | null | undefined;
  /** The viewer's unless given. */
  zone?: string | null;
  /** Stands in for a null time. */
  absent?: string;
}

export function Time({ of, zone, style, absent = NONE }: TimeProps & { style?: TimeStyle }): ReactNode {
  return of ? <time dateTime={of}>{formatTime(of, zone, style)}</time> : absent;
}

/** How long ago, or how soon, kept up to date. Pointing at it gives the time. */
export function Age({ of, zone, absent = NONE }: TimeProps): ReactNode {
  const age = useSyncExternalStore(subscribe, () => of && formatAge(of, now));
  if (!of) return absent;
  return (
    <time dateTime={of} title={formatTime(of, zone)}>
      {age}
    </time>
  );
}

/** For sums that the coordinator keeps for a while. */
export function AsOf({ time }: { time: string }): ReactNode {
  return (
    <>
      As of <Time of={time} />.
    </>
  );
}
