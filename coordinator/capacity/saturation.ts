import { DAY } from '../../shared/clock.js';
import type { Trend } from './trend.js';

const WARNING_DAYS = 90;
const CRITICAL_DAYS = 30;
/** The last time that has a four-digit year. */
const LAST_DATE = Date.parse('9999-12-31T00:00:00Z');

export const FREE_SPACE_BASES = ['file_system', 'minio', 'seaweedfs', 'quota', 'unanswered', 'none'] as const;
export const SATURATION_LEVELS = ['distant', 'warning', 'critical'] as const;

export interface FreeSpace {
  /** `none` is storage that has nobody to ask, such as AWS. `unanswered` was asked in vain. */
  basis: (typeof FREE_SPACE_BASES)[number];
  bytes: number | null;
  explanation: string;
}

export interface Saturation {
  date: Date;
  days: number;
  level: (typeof SATURATION_LEVELS)[number];
}

/** The smaller of the storage's own figure and what the quota leaves. */
export function withinQuota(free: FreeSpace, quota: number | null, occupied: number | null): FreeSpace {
  // The figure that is missing could be the smaller one, so the other must not stand in for it.
  if (quota === null || free.basis === 'unanswered') return free;
  if (occupied === null) {
    return {
      basis: 'quota',
      bytes: null,
      explanation: 'What the quota leaves is not known before a sample.',
    };
  }
  const left = Math.max(0, quota - occupied);
  if (free.bytes !== null && free.bytes <= left) return free;
  return { basis: 'quota', bytes: left, explanation: 'The quota, less what the newest sample counted.' };
}

export function saturationOf(
  freeBytes: number | null,
  { bytes_per_day }: Trend,
  now: Date,
): Saturation | null {
  if (freeBytes === null || bytes_per_day === null || bytes_per_day <= 0) return null;
  const days = freeBytes / bytes_per_day;
  return {
    date: new Date(Math.min(now.getTime() + days * DAY, LAST_DATE)),
    days,
    level: levelOf(days),
  };
}

export function levelOf(days: number): Saturation['level'] {
  return days < CRITICAL_DAYS ? 'critical' : days < WARNING_DAYS ? 'warning' : 'distant';
}
