import { test } from 'vitest';
import { checkRandomHistories } from '../harness/random-history.js';

test('fifteen random histories come back identically through both tools', () =>
  checkRandomHistories({ seed: 1, numRuns: 15 }));
