import { expect, test } from 'vitest';
import { shareOut } from './fair-share.js';

const line = (tenant_id: string, jobs: number, more: object = {}) => ({
  tenant_id,
  limit: null,
  last_turn: 0,
  job_ids: Array.from({ length: jobs }, (_, position) => tenant_id + position),
  ...more,
});
const holder = (tenant_id: string, platform: number, tenant: number) => ({
  tenant_id,
  slot: { platform, tenant },
});
const granted = (...given: Parameters<typeof shareOut>) => shareOut(...given).map(({ job_id }) => job_id);

test('customers take turns, and what a small one leaves goes to a large one', () => {
  expect(granted(6, [], [line('a', 1000), line('b', 1), line('c', 2)])).toEqual([
    'a0',
    'b0',
    'c0',
    'a1',
    'c1',
    'a2',
  ]);
});

test('the customer with the fewest running goes first, then the one served longest ago', () => {
  const lines = [line('a', 5), line('b', 5, { last_turn: 9 }), line('c', 5, { last_turn: 8 })];
  expect(granted(3, [holder('a', 0, 0)], lines)).toEqual(['c0', 'b0']);
});

test("a customer's limit holds up nobody else", () => {
  expect(granted(4, [holder('a', 0, 0)], [line('a', 5, { limit: 1 }), line('b', 5)])).toEqual([
    'b0',
    'b1',
    'b2',
  ]);
});

test('runs that started under a higher limit count against a lower one', () => {
  const held = [holder('a', 7, 7), holder('a', 8, 8)];
  expect(granted(2, held, [line('b', 5)])).toEqual([]);
  expect(granted(9, held, [line('a', 5, { limit: 2 })])).toEqual([]);
});
