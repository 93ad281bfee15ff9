import { expect, test } from 'vitest';
import { withoutSecrets } from './audit-details.js';

test("text under an unknown name is left out, and so is all of a plugin's configuration", () => {
  const request = { name: 'db', smtp: { pass: 'a' }, keep_last: 3, config: { name: 'b', pin: 1234 } };
  expect(withoutSecrets(request)).toEqual({
    name: 'db',
    smtp: { pass: '[not recorded]' },
    keep_last: 3,
    config: '[not recorded]',
  });
});

test('a long list is cut, and says by how much', () => {
  const devices = Array.from({ length: 50_000 }, String);
  expect(withoutSecrets({ devices })).toEqual({ devices: [...devices.slice(0, 20), '[and 49980 more]'] });
});
