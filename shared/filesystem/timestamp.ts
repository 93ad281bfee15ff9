/** An RFC 3339 time with up to nine decimals, as trees hold it. Most are only compared, never parsed. */
export type Timestamp = string;

export interface ExactTime {
  seconds: number;
  nanoseconds: number;
}

const FORM =
  /^(\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)$/;

// The format has four-digit years.
const EARLIEST = Date.parse('0000-01-01T00:00:00Z') / 1000;
const LATEST = Date.parse('9999-12-31T23:59:59Z') / 1000;

// Files in one folder mostly share a few seconds, and toISOString costs as much as the stat itself.
const recentSeconds = new Map<number, string>();

export function formatTimestamp(seconds: number, nanoseconds: number): Timestamp {
  let whole = recentSeconds.get(seconds);
  if (whole === undefined) {
    if (recentSeconds.size >= 1024) recentSeconds.clear();
    whole = new Date(Math.min(Math.max(seconds, EARLIEST), LATEST) * 1000).toISOString().slice(0, 19);
    recentSeconds.set(seconds, whole);
  }
  if (nanoseconds === 0) return `${whole}Z`;
  let digits = 9;
  for (; nanoseconds % 10 === 0; digits--) nanoseconds /= 10;
  return `${whole}.${String(nanoseconds).padStart(digits, '0')}Z`;
}

export function isTimestamp(text: string): boolean {
  return FORM.test(text);
}

export function parseTimestamp(timestamp: Timestamp): ExactTime {
  const [, whole = '', fraction = '', zone = ''] = FORM.exec(timestamp) ?? [];
  const seconds = Date.parse(whole + zone) / 1000;
  if (Number.isNaN(seconds)) throw new RangeError(`${JSON.stringify(timestamp)} is not a time`);
  return { seconds, nanoseconds: Number(fraction.padEnd(9, '0')) };
}

/** The same instant in UTC. restic writes times in its local zone. */
export function inUtc(timestamp: Timestamp): Timestamp {
  if (timestamp.endsWith('Z')) return timestamp;
  const { seconds, nanoseconds } = parseTimestamp(timestamp);
  return formatTimestamp(seconds, nanoseconds);
}
