import { expect, test } from 'vitest';
import { policySchema } from '../policy.js';
import { parseRate, withUnit } from './rate.js';

test.each([
  ['500k', 512_000],
  ['1.5M', 1_572_864],
  ['64 KiB/s', 65_536],
  ['2mib', 2_097_152],
  [' 2\u00a0MB / s ', 2_000_000],
  ['500KB', 500_000],
  ['2 MBps', 2_000_000],
  ['4096 bytes/sec', 4096],
  ['10Mbit', 1_250_000],
  ['10 mbps', 1_250_000],
  ['1Gbit/s', 125_000_000],
  [withUnit('500'), 512_000],
  [withUnit('0'), Infinity],
  ['Off', Infinity],
])('%j is %d bytes a second', (text, rate) => {
  expect(parseRate(text)).toBe(rate);
});

test.each([
  ['10Mb/s', 'write 10 MB/s for bytes, or 10 Mbit for bits'],
  ['2mb', 'for bytes, or'],
  ['1,5M', 'without a comma'],
  ['500', 'a number and a unit'],
  ['', 'a number and a unit'],
  ['-1k', 'a number and a unit'],
  ['5 MB/min', 'a number and a unit'],
  ['500 B/s', 'the lowest limit'],
])('%j is refused', (text, cause) => {
  expect(() => parseRate(text)).toThrow(cause);
});

test('a policy needs no limits, and refuses one whose unit would be a guess', () => {
  expect(policySchema.parse({ version: 1, read_paths: ['/home'] })).not.toHaveProperty('limit_upload');
  for (const limit_upload of [500, '500'])
    expect(policySchema.safeParse({ version: 1, limit_upload }).error?.message).toContain('unit');
});
