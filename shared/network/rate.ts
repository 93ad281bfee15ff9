import { catalogue } from '../coded-error.js';
import { KIB } from '../sizes.js';

const errors = catalogue(
  { rate_invalid: (text: string, cause: string) => `${JSON.stringify(text)} is not a rate: ${cause}` },
  { permanent: true },
);

const NO_LIMIT = /^(0+|off|none|unlimited)$/i;
const RATE = /^(\d+\.?\d*|\.\d+) ?(?:([kmg])(i?))?(bits?|bytes?|bps|b|)(?: ?\/ ?s(?:ec)?)?$/i;
const LOWEST_RATE = KIB;

/** Bytes a second, or Infinity, from a rate as people write it. */
export function parseRate(given: string): number {
  const text = given.trim().replace(/\s+/g, ' ');
  if (NO_LIMIT.test(text)) return Infinity;
  if (/\d,\d/.test(text)) throw errors.rate_invalid(given, 'write it without a comma, as in 1.5M or 1500k');
  const [, amount, prefix = '', binary, unit = ''] = RATE.exec(text) ?? [];
  if (amount === undefined || prefix + unit === '')
    throw errors.rate_invalid(given, 'write a number and a unit, as in 500k, 2 MB/s or 10Mbit, or "off"');

  const isBits = /^bit/i.test(unit) || unit === 'bps';
  if (!isBits && !/^(B|Bps|)$/.test(unit) && !/^byte/i.test(unit) && !binary)
    throw errors.rate_invalid(
      given,
      `write ${amount} ${prefix}B/s for bytes, or ${amount} ${prefix}bit for bits`,
    );
  // A prefix on its own is binary, as in curl, wget and rsync.
  const base = binary || unit === '' ? KIB : 1000;
  const rate =
    (Number(amount) * base ** ['', 'k', 'm', 'g'].indexOf(prefix.toLowerCase())) / (isBits ? 8 : 1);
  if (rate === 0) return Infinity;
  if (rate < LOWEST_RATE) throw errors.rate_invalid(given, 'the lowest limit is 1 KiB/s');
  return Math.round(rate);
}

/** In a flag, as in restic's, a number without a unit is in KiB/s. */
export function withUnit(flag: string): string {
  return /^\s*[\d.]+\s*$/.test(flag) ? `${flag.trim()} KiB/s` : flag;
}

/** In bytes a second. */
export interface Limits {
  upload: number;
  download: number;
}

export function parseLimits(upload?: string | null, download?: string | null): Limits {
  return { upload: parseRate(upload ?? 'off'), download: parseRate(download ?? 'off') };
}
