import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { decodeEnrollmentToken, encodeEnrollmentToken } from './enrollment-token.js';

const token = { address: '[::1]:8421', caFingerprint: randomBytes(32), secret: randomBytes(32) };
const text = encodeEnrollmentToken(token);

test('a token survives being pasted with white space around it', () => {
  expect(decodeEnrollmentToken(` ${text}\n`)).toEqual(token);
});

test('a token with several addresses has a format of its own, so that one address stays readable everywhere', () => {
  const several = { ...token, alternatives: ['b.example.com:443', '10.0.0.3:8421'] };
  expect(text).toMatch(/^bkp1_/);
  expect(encodeEnrollmentToken(several)).toMatch(/^bkp2_/);
  expect(decodeEnrollmentToken(encodeEnrollmentToken(several))).toEqual(several);
});

test('a token cut short anywhere is refused as a bad paste', () => {
  for (let length = 0; length < text.length; length++) {
    expect(() => decodeEnrollmentToken(text.slice(0, length))).toThrow(/not a whole enrolment token/);
  }
});

test('a token of a later format asks for an upgrade', () => {
  expect(() => decodeEnrollmentToken(text.replace('bkp1', 'bkp3'))).toThrow(/Upgrade bkp/);
});
