import { expect, test } from 'vitest';
import { Logbook, logLine } from './logbook.js';

test('a long log keeps its first and last hundred lines, and counts them all', () => {
  const logbook = new Logbook({ jobId: 'job', fence: 1 }, () => undefined);
  for (let n = 1; n <= 1000; n++) logbook.add(logLine('info', '', String(n)));

  const { lines, written } = logbook.take();
  expect(written).toBe(1000);
  expect([0, 99, 100, 199, 200].map((n) => lines[n]?.message)).toEqual([
    '1',
    '100',
    '901',
    '1000',
    undefined,
  ]);
});
