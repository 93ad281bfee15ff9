import { expect, onTestFinished, test, vi } from 'vitest';
import { Lanes } from './lanes.js';

test('a slow task makes way for the next, and never more than twice the lanes run', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const lanes = new Lanes(1, 1000);
  const ends: ((result: string) => void)[] = [];
  const results = [1, 2, 3].map(() => lanes.run(() => new Promise<string>((end) => ends.push(end))));
  const startedAfter = async (milliseconds: number) => {
    await vi.advanceTimersByTimeAsync(milliseconds);
    return ends.length;
  };
  expect(await startedAfter(999)).toBe(1);
  expect(await startedAfter(1)).toBe(2);
  expect(await startedAfter(10_000)).toBe(2);
  ends[0]!('first');
  expect(await startedAfter(0)).toBe(3);
  expect(await results[0]).toBe('first');

  ends[2]!('third');
  await expect(lanes.run(() => Promise.reject(new Error('broke')))).rejects.toThrow('broke');
  await vi.advanceTimersByTimeAsync(0);
  expect(lanes.isFull).toBe(false);
});
