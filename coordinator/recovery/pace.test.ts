import { expect, test } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../shared/clock.js';
import { GIB, MIB } from '../../shared/sizes.js';
import { LockSchedule } from '../maintenance/lock-schedule.js';
import { FIRST_STATE, isCopyDue, paidUntil } from './pace.js';
import { lockEndOf, volumeFor } from './volumes.js';

const START = Date.parse('2030-01-01');

/** How many copies ten days bring. */
function copiesMade({ changing = true, bytesStored = 1000 }) {
  let [state, copies] = [FIRST_STATE, 0];
  for (let time = START; time < START + 10 * DAY; time += MINUTE) {
    const now = new Date(time);
    if (changing) state = { ...state, changes: state.changes + 1 };
    if (!isCopyDue(state, now)) continue;
    const paid_until = paidUntil(state.paid_until, { bytesStored, bytesTotal: bytesStored }, now);
    state = { ...state, copied_at: now, attempted_at: now, copied_changes: state.changes, paid_until };
    copies++;
  }
  return copies;
}

test('a quiet fleet is copied daily, and one that never stops changing stays within the budget', () => {
  expect(copiesMade({ changing: false })).toBe(10);
  expect(copiesMade({})).toBe(11 * 48);
  expect(copiesMade({ bytesStored: 128 * MIB })).toBe(11 * 4);
  expect(copiesMade({ bytesStored: 100 * GIB })).toBe(10);
});

test('dates left by a clock that was a year ahead do not stop the daily copy', () => {
  const ahead = new Date(START + 365 * DAY);
  const state = { ...FIRST_STATE, copied_at: ahead, attempted_at: ahead, paid_until: ahead };
  expect(isCopyDue(state, new Date(START))).toBe(true);
});

test.for([1, 14, 90])("with a floor of %i days, a copy's lock outlasts every device's", (floor) => {
  const volumes = new Set<string>();
  let volume: string | null = null;
  for (let time = START; time < START + 4 * floor * DAY; time += 5 * HOUR) {
    const now = new Date(time);
    volumes.add((volume = volumeFor(volume, floor, now)));
    expect(+lockEndOf(volume)).toBeGreaterThanOrEqual(+new LockSchedule(`${time}`, floor).target(now));
    expect(+lockEndOf(volume)).toBeLessThanOrEqual(time + 3 * floor * DAY);
  }
  expect(volumes.size).toBeLessThanOrEqual(5);
});
