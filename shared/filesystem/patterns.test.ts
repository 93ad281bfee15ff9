import { expect, test } from 'vitest';
import { fromText } from './byte-path.js';
import { Patterns } from './patterns.js';

test.for<[string[], string, boolean]>([
  [['b'], '/a/b/c', true],
  [['/b'], '/a/b', false],
  [['/'], '/a', true],
  [['a/**/c'], '/a/c', true],
  [['a/**/**/c'], '/a/a/b/c', true],
  [['/a/*/d', '/a/b/c'], '/a/b/d', true],
  [['/a/*/d', '/a/b/c'], '/a/x/c', false],
  [['caf?'], '/café', true],
  [['[^a-c]x'], '/bx', false],
  [['\\*'], '/a', false],
  [['*.iso', '!b.iso'], '/b.iso', false],
  [['*.iso', '!b.iso', '*.iso'], '/b.iso', true],
  [[''], '/a', false],
])('whether %j match', ([patterns, path, expected]) => {
  expect(new Patterns(patterns).matches(fromText(path))).toBe(expected);
});

test('only folders on the way to a match need be entered', () => {
  const patterns = new Patterns(['/a/*/c', '!/x']);
  const folders = ['/a', '/a/b', '/a/b/c/d', '/a/b/d', '/x'];
  expect(folders.filter((path) => patterns.mayMatchBelow(fromText(path)))).toEqual([
    '/a',
    '/a/b',
    '/a/b/c/d',
  ]);
});

test('each of fifty thousand pasted paths finds itself and no other', () => {
  const paths = Array.from({ length: 50_000 }, (_, number) => `/home/${number}/index.js`);
  const patterns = new Patterns(paths, { literalToo: true });
  expect(paths.flatMap((path) => patterns.matching(fromText(path)))).toEqual(paths);
});
