import { expect, test } from 'vitest';
import { Pace } from './pace.js';

test('a burst passes at once, more waits its turn, and a rest earns no more than one burst', () => {
  const pace = new Pace({ perSecond: 10, burst: 20 });
  expect([20, 1, 9].map((cost) => pace.take(cost, 5000))).toEqual([0, 100, 1000]);
  expect(pace.take(1, 6000)).toBe(100);
  expect([20, 1].map((cost) => pace.take(cost, 1e9))).toEqual([0, 100]);
});
