import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DAY, SECOND } from '../../shared/clock.js';
import { LockSchedule } from './lock-schedule.js';

test('a step locks for more than the floor and at most one step more, and the next is due before that runs short', () => {
  fc.assert(
    fc.property(
      fc.string(),
      fc.integer({ min: 1, max: 90 }),
      fc.integer({ min: 1.7e12, max: 2e12 }),
      (id, floor, time) => {
        const schedule = new LockSchedule(id, floor);
        const target = schedule.target(new Date(time));
        expect(+target - time).toBeGreaterThan(floor * DAY);
        expect(+target - time).toBeLessThanOrEqual(2 * floor * DAY + SECOND);

        const due = schedule.dueAt(target);
        expect(+due).toBeGreaterThan(time);
        expect(schedule.isBehind(target, schedule.urgentAt(target))).toBe(false);
        expect(+schedule.target(due)).toBeGreaterThan(+target);
      },
    ),
    { seed: 1, numRuns: 2000 },
  );
});

test('a fleet’s steps are spread over the days of a period', () => {
  const now = new Date('2027-01-02');
  const perDay = new Array(13).fill(0);
  for (let device = 0; device < 1300; device++) {
    const schedule = new LockSchedule(`device ${device}`, 14);
    perDay[Math.floor((+schedule.dueAt(schedule.target(now)) - +now) / DAY)]++;
  }
  expect(Math.max(...perDay)).toBeLessThan(140);
});
