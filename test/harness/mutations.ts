import fc from 'fast-check';

// Valid inputs with a few faults each, which get much further into a parser than noise does.

const EDGE_WORDS = ['00000000', 'ffffffff', 'ffffff7f', '00000080', '01000000'].map((hex) =>
  Buffer.from(hex, 'hex'),
);
const EDGE_TEXTS = [
  ...'"\\/,;:*?[]{}-!. \n\r\t\0é😀\ud800',
  '..',
  '**',
  '\\x',
  '\\U99999999',
  '9'.repeat(30),
  '-1',
  '1e999',
];
const EDGE_JSON = [
  ...[
    'null',
    'true',
    '0',
    '-1',
    '1.5',
    '255',
    '4294967296',
    '9007199254740993',
    '99999999999999999999',
    '1e999',
  ],
  ...['""', '".."', '"a/b"', '"\\u0000"', '"\\ud800"', '"\\\\x"', '"__proto__"', `"${'a'.repeat(5000)}"`],
  ...['[]', '{}', '[null]', '{"length":1e9}', '{"__proto__":{"a":1}}', '{"toString":1}'],
  '['.repeat(20_000) + ']'.repeat(20_000),
];

function edits<Piece>(pieces: fc.Arbitrary<Piece>) {
  const edit = fc.record({
    at: fc.noBias(fc.nat()),
    removes: fc.constantFrom(0, 0, 1, 1, 4, 40, Infinity),
    piece: pieces,
  });
  // Now and then none, which shows that the input was valid.
  return fc.oneof(
    { arbitrary: fc.array(edit, { minLength: 1, maxLength: 3 }), weight: 9 },
    { arbitrary: fc.constant([]), weight: 1 },
  );
}

export function mutatedBytes(valid: fc.Arbitrary<Uint8Array>) {
  const pieces = fc.oneof(fc.constantFrom(...EDGE_WORDS), fc.uint8Array({ maxLength: 2 }));
  return fc.tuple(valid, edits(pieces)).map(([original, changes]) =>
    changes.reduce<Buffer>((bytes, { at, removes, piece }) => {
      const start = at % (bytes.length + 1);
      return Buffer.concat([
        bytes.subarray(0, start),
        piece,
        bytes.subarray(Math.min(start + removes, bytes.length)),
      ]);
    }, Buffer.from(original)),
  );
}

export function mutatedText(valid: fc.Arbitrary<string>) {
  const pieces = fc.oneof(fc.constantFrom(...EDGE_TEXTS), fc.string({ maxLength: 2 }));
  return fc.tuple(valid, edits(pieces)).map(([original, changes]) =>
    changes.reduce((text, { at, removes, piece }) => {
      const start = at % (text.length + 1);
      return text.slice(0, start) + piece + text.slice(start + removes);
    }, original),
  );
}

/** JSON text, mostly with one value at any depth left out or replaced, and sometimes with broken syntax. */
export function mutatedJson(valid: fc.Arbitrary<unknown>) {
  const replaced = fc
    .tuple(valid, fc.noBias(fc.nat()), fc.noBias(fc.constantFrom(undefined, ...EDGE_JSON)))
    .map(([json, position, edge]) => {
      let values = 0;
      JSON.stringify(json, (_, value: unknown) => (values++, value));
      let left = position % values;
      const marked = JSON.stringify(json, (_, value: unknown) => (left-- === 0 ? edge && '@edge' : value));
      return (marked ?? '').replace('"@edge"', () => edge!);
    });
  const broken = mutatedText(valid.map((json) => JSON.stringify(json)));
  return fc.oneof({ arbitrary: replaced, weight: 3 }, { arbitrary: broken, weight: 1 });
}
