import { afterEach, expect, test, vi } from 'vitest';
import type { Stat } from '../filesystem/entry.js';
import { settlingTime } from './settling.js';

afterEach(() => void vi.useRealTimers());

test.for<[string, number]>([
  ['2027-01-02T12:00:00.495Z', 15],
  ['2027-01-02T12:00:00.4Z', 0],
  ['2027-01-02T12:00:00Z', 1500],
  ['2027-01-02T11:59:58Z', 0],
  ['2027-01-02T13:00:00.1Z', 0],
])('at 12:00:00.5, a file changed at %s is read after %i ms, once its clock has ticked', ([ctime, wait]) => {
  vi.setSystemTime('2027-01-02T12:00:00.5Z');
  expect(settlingTime({ ctime } as Stat)).toBe(wait);
});
