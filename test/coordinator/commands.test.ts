import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ScriptedAgent } from '../harness/coordinator-client.js';
import { useRig } from '../harness/coordinator-rig.js';
import { PersonApi } from '../harness/person.js';
import { runProgram } from '../harness/processes.js';
import { BKP_COORDINATOR } from '../harness/programs.js';

const rig = useRig();

const remote = (token = rig.api.token) => ({ BKP_URL: rig.api.url, BKP_TOKEN: token });

function command(line: string, env: Record<string, string> = remote()) {
  return runProgram(process.execPath, [BKP_COORDINATOR, ...line.split(' ')], { env, cwd: rig.folder });
}

test('beside a coordinator the commands need no settings, and load none of the server', async () => {
  const home = { HOME: rig.folder };
  const stateDir = join(rig.folder, '.local/share/bkp-coordinator');
  const coordinator = await rig.addCoordinator({ BKP_STATE_DIR: stateDir, BKP_ADMIN_TOKEN: '' });
  const { stdout, stderr } = await command('customers list', { ...home, NODE_DEBUG: 'esm' });
  expect(stdout).toContain(rig.tenant);
  expect(stderr).toContain('node_modules/commander');
  expect(stderr.match(/node_modules\/(mongodb|fastify|@grpc|@aws-sdk|pino)/)?.[0]).toBeUndefined();

  expect((await command('status', { ...home, BKP_URL: rig.api.url })).stderr).toContain(
    'BKP_URL needs a token',
  );
  await coordinator.stop();
  expect(await command('status', home)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('No coordinator answers'),
  });
});

test('a customer and a device are added, enrolled, backed up and shown as compliant', async () => {
  await command('customers add Acme');
  await command('devices add web -c Acme --schedule @daily --path /home');
  expect(await command('status -c Acme --check')).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/Acme +web +never_backed_up/),
  });

  const agent = await ScriptedAgent.enroll((await command('enroll web')).stdout.trim());
  const link = await agent.connect();
  const running = command('run web --wait');
  const lease = (await link.next('job')).lease!;
  await agent.commit(lease, await agent.upload(lease, 'content'), { source: 'files' });
  await link.report(lease);
  expect(await running).toMatchObject({ code: 0, stdout: expect.stringContaining('Backed up web') });
  expect(await command('status -c Acme --check')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('1 of 1 compliant'),
  });
});

test("an import reports its bad rows and keeps its tokens private, and a customer's token exports it", async () => {
  writeFileSync(join(rig.folder, 'fleet.csv'), 'Customer;Name;Schedule\nBeta;one;@daily\nBeta;two;daily\n');
  const imported = await command('import fleet.csv --create-customers --enroll tokens.csv');
  expect(imported).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('2 added'),
    stderr: expect.stringContaining('row 3 (two)'),
  });
  expect(statSync(join(rig.folder, 'tokens.csv')).mode & 0o777).toBe(0o600);
  expect(readFileSync(join(rig.folder, 'tokens.csv'), 'utf8')).toMatch(/Beta,one,\S{40}/);

  const { id, token } = JSON.parse((await command('tokens add reports --role viewer -c Beta --json')).stdout);
  expect((await command('export', remote(token))).stdout.split('\r\n').slice(1)).toEqual([
    'Beta,one,0 0 * * *,,,,,',
    'Beta,two,,,,,,',
    '',
  ]);
  await command(`tokens revoke ${id}`);
  expect(JSON.parse((await command('export --json', remote(token))).stdout).error.code).toBe('unauthorized');
});

test('a person is added, disabled, enabled, and given a link for a lost password', async () => {
  const follow = async (line: string) =>
    new PersonApi(rig.api.url).follow((await command(line)).stdout.trim());
  expect((await follow('people add Ada@example.com --role admin')).body).toMatchObject({
    role: 'admin',
    tenant: null,
  });
  expect((await command('people disable ada@example.com')).stdout).toContain('admin (disabled)');
  await command('people enable ada@example.com');
  expect((await follow('people link ada@example.com')).body).toMatchObject({
    person: { may_reset_password: true },
  });
});
