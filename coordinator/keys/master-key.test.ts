import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import { MasterKey } from './master-key.js';

const TEXT = 'a'.repeat(64);
const key = new MasterKey(TEXT);

test('a secret decrypts only under its own key and name', () => {
  const stored = key.encrypt('name', Buffer.from('secret'));
  expect(key.decrypt('name', stored).toString()).toBe('secret');
  expect(() => key.decrypt('other', stored)).toThrow(/damaged/);
  expect(() => new MasterKey('b'.repeat(64)).decrypt('name', stored)).toThrow(/damaged/);
  expect(() => key.decrypt('name', stored.replace('v1', 'v2'))).toThrow(/newer release/);
});

test('a key is the same with a line end, as a file has and a variable has not', () => {
  expect(new MasterKey(`${TEXT}\r\n`).fingerprint).toBe(key.fingerprint);
});

test('a key that could be guessed is refused', () => {
  expect(() => new MasterKey('hunter2')).toThrow(/at least 32/);
});

test('logging a key does not show it', () => {
  expect(inspect(key, { showHidden: true }) + JSON.stringify(key)).not.toContain(TEXT);
});
