import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { freePorts } from '../harness/coordinator.js';
import { folderWith } from '../harness/device.js';
import { PersonApi } from '../harness/person.js';
import { descendantsOf, isAlive, runProgram, until } from '../harness/processes.js';
import { PROJECT, tool } from '../harness/programs.js';

/** What `npm start` runs once it has built. Building again would disturb the other tests. */
const START = join(PROJECT, 'dist/scripts/start.js');

async function settingsIn(home: string) {
  const port = await freePorts(3);
  return {
    PATH: process.env.PATH,
    BKP_STATE_DIR: join(home, 'state [1]'),
    BKP_AGENT_DIR: join(home, 'agent'),
    BKP_HTTP_PORT: String(port),
    BKP_GRPC_PORT: String(port + 1),
    BKP_MONGOD: tool('mongod'),
  };
}

async function started(program: string, args: string[], env: NodeJS.ProcessEnv) {
  // In a process group of its own, as in a terminal.
  const child = spawn(program, args, { env, detached: true });
  const exited = once(child, 'exit');
  onTestFinished(async () => void (child.kill() && (await exited)));
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));
  await until(() => output.includes('Ctrl-C') || child.exitCode !== null);
  return { child, exited, output };
}

test('npm start proves a restore, leaves no process on Ctrl-C, and carries on when run again', async () => {
  // The state lies inside what is backed up, as it does for "npm start -- ." in a checkout.
  const home = folderWith({ 'letters/a.txt': 'alpha', large: 1_000_000 });
  const env = await settingsIn(home);

  async function startThenInterrupt(whileUp: (output: string) => Promise<void>) {
    const { child, exited, output } = await started(process.execPath, [START, home], env);
    expect(output).toMatch(/Saved 2 files.*\nRestored it and compared .*: identical/);
    const link = /http\S+\/sign-in#\S+/.exec(output)![0];
    expect(await new PersonApi(new URL(link).origin).follow(link)).toMatchObject({ body: { role: 'admin' } });
    await whileUp(output);

    const processes = descendantsOf(child.pid!);
    expect(processes.length).toBeGreaterThanOrEqual(3);
    process.kill(-child.pid!, 'SIGINT');
    await exited;
    expect([child.exitCode, processes.filter(isAlive)]).toEqual([0, []]);
  }

  await startThenInterrupt(async () => {
    const second = await runProgram(process.execPath, [START], { env });
    expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining('already answers') });
  });
  await startThenInterrupt(async (output) => {
    expect(output).not.toContain('Enrolled');
    const printed = output.split('\n').find((line) => line.endsWith(' snapshots'))!;
    const listed = await runProgram('sh', ['-c', `${printed} --json`], { env });
    expect(JSON.parse(listed.stdout)).toHaveLength(2);
  });
});

test.for([
  ['the script', 'exec "$@"'],
  ['npm', '"$@"; exit'],
])('kill -9 of %s leaves no process', async ([, asNpmWould]) => {
  const home = folderWith({ 'a.txt': 'alpha' });
  const env = { ...(await settingsIn(home)), npm_lifecycle_event: 'start' };
  const { child } = await started('sh', ['-c', asNpmWould!, 'sh', process.execPath, START, home], env);
  const processes = descendantsOf(child.pid!);
  onTestFinished(() => processes.filter(isAlive).forEach((pid) => process.kill(pid, 'SIGKILL')));
  expect(processes.length).toBeGreaterThanOrEqual(3);
  child.kill('SIGKILL');
  await until(() => !processes.some(isAlive));
});
