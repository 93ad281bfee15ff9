import { expect, test } from 'vitest';
import { isAws, usableInMinio, usableInSeaweed } from './bucket-space.js';
import { saturationOf, withinQuota, type FreeSpace } from './saturation.js';
import { INSUFFICIENT_TREND, type Trend } from './trend.js';

const now = new Date('2026-01-01T00:00:00Z');
const rising = (bytes_per_day: number): Trend => ({ basis: 'measured', bytes_per_day, explanation: '' });
const free = (basis: FreeSpace['basis'], bytes: number | null): FreeSpace => ({
  basis,
  bytes,
  explanation: '',
});

test('saturation is the date on which the trend uses up the free space', () => {
  expect(saturationOf(1000, rising(100), now)).toMatchObject({ date: new Date('2026-01-11Z'), days: 10 });
  expect(saturationOf(0, rising(100), now)).toMatchObject({ date: now, days: 0 });
});

test('it is a warning under 90 days and critical under 30', () => {
  const levels = [29.9, 30, 89.9, 90].map((days) => saturationOf(days * 10, rising(10), now)?.level);
  expect(levels).toEqual(['critical', 'warning', 'warning', 'distant']);
});

test('it is given however far off, with a date that can be written', () => {
  const { date, days } = saturationOf(1e15, rising(1), now)!;
  expect([date.toISOString(), days]).toEqual(['9999-12-31T00:00:00.000Z', 1e15]);
});

test('there is no date without free space, or with a trend that is insufficient or not rising', () => {
  expect(saturationOf(null, rising(1), now)).toBeNull();
  for (const trend of [INSUFFICIENT_TREND, rising(0), rising(-5)])
    expect(saturationOf(9, trend, now)).toBeNull();
});

test('of the storage and the quota, the smaller figure counts', () => {
  expect(withinQuota(free('minio', 500), null, 100)).toMatchObject({ basis: 'minio', bytes: 500 });
  expect(withinQuota(free('minio', 500), 1000, 100)).toMatchObject({ basis: 'minio', bytes: 500 });
  expect(withinQuota(free('minio', 500), 300, 100)).toMatchObject({ basis: 'quota', bytes: 200 });
  expect(withinQuota(free('minio', 500), 300, 400)).toMatchObject({ basis: 'quota', bytes: 0 });
});

test('a quota stands alone where there is no API, but not in place of one that did not answer', () => {
  expect(withinQuota(free('none', null), 300, 100).bytes).toBe(200);
  expect(withinQuota(free('unanswered', null), 300, 100).bytes).toBeNull();
  expect(withinQuota(free('minio', 500), 300, null).bytes).toBeNull();
});

test("parity comes off MinIO's drives, pool by pool", () => {
  const drives = (count: number, pool_index: number) =>
    Array<object>(count).fill({ availspace: 100, pool_index });
  const Backend = { StandardSCData: [2, 6], DrivesPerSet: [4, 8] };
  expect(usableInMinio({ Disks: [...drives(4, 0), ...drives(8, 1)], Backend })).toBe(800);
  expect(() => usableInMinio({ Disks: null })).toThrow('names no disks');
});

test("replication comes off SeaweedFS's disks", () => {
  const server = { DiskStatuses: [{ free: 300 }], Volumes: [{ ReplicaPlacement: { node: 1 } }] };
  expect(usableInSeaweed([server, { ...server, Volumes: null }])).toBe(300);
});

test("AWS's own endpoints are told from other servers", () => {
  const hosts = [
    's3.amazonaws.com',
    'S3.eu-west-1.AmazonAWS.com.',
    's3.cn-north-1.amazonaws.com.cn',
    's3.api.aws',
  ];
  expect(hosts.filter((host) => !isAws(`https://${host}`))).toEqual([]);
  expect(isAws('https://notamazonaws.com')).toBe(false);
});
