import { expect, test } from 'vitest';
import { BlobIndex } from './blob-index.js';
import { idOf } from './layout.js';

const blob = (number: number) =>
  ({
    id: idOf(Buffer.from(String(number))),
    type: 'data',
    offset: number,
    length: 2 ** 32 - 1,
    uncompressedLength: 7,
  }) as const;

test('every blob is found after the table has grown, also through its shared memory', () => {
  const index = new BlobIndex();
  const numbers = Array.from({ length: 40_000 }, (_, number) => number);
  for (const number of numbers) index.add(`pack ${number >> 8}`, blob(number));

  const shared = new BlobIndex(structuredClone(index.memory));
  expect(numbers.filter((number) => !shared.has('data', blob(number).id))).toEqual([]);
  expect(shared.has('data', blob(40_000).id)).toBe(false);
  expect(index.locate('data', blob(39_999).id)).toEqual([{ ...blob(39_999), pack: 'pack 156' }]);
});

test('copies are all kept, and a tree is not the data blob of the same id', () => {
  const index = new BlobIndex();
  index.add('older', blob(1));
  index.add('newer', blob(1));
  expect(index.locate('data', blob(1).id).map(({ pack }) => pack)).toEqual(['older', 'newer']);
  expect(index.has('tree', blob(1).id)).toBe(false);
});
