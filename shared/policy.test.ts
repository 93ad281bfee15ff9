import { expect, test } from 'vitest';
import { DEFAULT_POLICY, refusalOf, type Need, type PolicyKey } from './policy.js';
import { ROLES } from './source-config/schema.js';

test('by default a source may read and hold secrets, and nothing else', () => {
  const roles = [...ROLES, 'restore_path', 'live_restore'] as const;
  const allowed = roles.filter((role) => !refusalOf(DEFAULT_POLICY, { role, value: '/a' }));
  expect(allowed).toEqual(['secret', 'read_path']);
});

test.each<[PolicyKey, string, Need['role'], string[], string[]]>([
  ['programs', 'pg_dump', 'program', ['pg_dump'], ['/tmp/pg_dump', 'pg_dumpall']],
  [
    'programs',
    '/opt/pg',
    'restore_program',
    ['/opt/pg/bin/psql'],
    ['psql', '/opt/pg2/psql', '/opt/pg/../sh'],
  ],
  ['programs', '*', 'command', [], ['ls']],
  ['commands', '/bin/dump', 'command', ['/bin/dump'], ['/bin/dump; id', '/bin/dump/x', '/bin/dump ']],
  ['commands', '*', 'command', ['anything'], []],
  ['commands', '*', 'restore_command', [], ['load']],
  ['restore_commands', 'load', 'restore_command', ['load'], ['load; id']],
  ['restore_commands', '*', 'command', [], ['load']],
  ['hosts', 'App', 'url', ['http://app/a', 'https://APP:8443'], ['http://app.example', 'http://app@other']],
  ['hosts', 'app:80', 'url', ['http://app', 'https://app:80'], ['https://app', 'http://app:8080']],
  ['hosts', '[::1]', 'host', ['::1'], ['::2']],
  ['hosts', '/run/db', 'host', ['/run/db', '/run/db/socket'], ['/run/db2', 'db']],
  ['token_files', '/run/secrets', 'token_file', ['/run/secrets/a'], ['/run/secrets/../a']],
])('%s with %j covers only what it names, as a %s', (key, entry, role, allowed, refused) => {
  const policy = { ...DEFAULT_POLICY, [key]: [entry] };
  expect([...allowed, ...refused].filter((value) => !refusalOf(policy, { role, value }))).toEqual(allowed);
});
