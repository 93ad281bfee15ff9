import fc from 'fast-check';
import { expect, test } from 'vitest';
import { noise } from '../../test/harness/workbench.js';
import { Chunker, MAX_CHUNK_BYTES, MIN_CHUNK_BYTES } from './chunker.js';

const MIB = 1 << 20;
const data = noise(12 * MIB);
const chunker = new Chunker(Buffer.alloc(64, 1));
const lengths = (chunks: Uint8Array[]) => chunks.map((chunk) => chunk.length);

test('cuts stay where this format put them', () => {
  expect(lengths(chunker.cut(data, true))).toMatchInlineSnapshot(`
    [
      1664622,
      1019468,
      1599899,
      1217856,
      1142037,
      1830842,
      843233,
      926475,
      792432,
      811925,
      734123,
    ]
  `);
});

test('another key cuts elsewhere', () => {
  expect(lengths(new Chunker(Buffer.alloc(64, 2)).cut(data, true))).not.toEqual(
    lengths(chunker.cut(data, true)),
  );
});

test('cuts do not depend on how the data arrives', () => {
  const mixed = Buffer.concat([data.subarray(0, 3 * MIB), Buffer.alloc(7 * MIB), data.subarray(3 * MIB)]);
  const whole = lengths(chunker.cut(mixed, true));
  fc.assert(
    fc.property(fc.nat(mixed.length), (arrived) => {
      const early = lengths(chunker.cut(mixed.subarray(0, arrived), false));
      const rest = mixed.subarray(early.reduce((sum, length) => sum + length, 0));
      expect([...early, ...lengths(chunker.cut(rest, true))]).toEqual(whole);
    }),
    { seed: 1, numRuns: 30 },
  );
});

test('data with no cut of its own is cut at the limits', () => {
  expect(lengths(chunker.cut(Buffer.alloc(2 * MIN_CHUNK_BYTES + 1), true))).toEqual([
    MIN_CHUNK_BYTES,
    MIN_CHUNK_BYTES,
    1,
  ]);
  expect(lengths(chunker.cut(Buffer.alloc(MAX_CHUNK_BYTES + 1, 7), true))).toEqual([MAX_CHUNK_BYTES, 1]);
});
