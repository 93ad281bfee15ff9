import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { isAlive, until } from '../../test/harness/processes.js';
import { scratchFolder } from '../../test/harness/scratch.js';
import { benchHost } from '../conformance/host.js';
import { field, z, type Plugin, type StepContext } from '../sdk/index.js';
import type { RunnerHost } from './host.js';
import { loadSource } from './source.js';
import { Steps } from './steps.js';

const PASSWORD = 'p@ss "word" of some length';
const plugin: Plugin = {
  name: 'test',
  apiVersion: 1,
  config: z.object({ user: z.string(), password: field.secret() }),
  archive: () => ({}),
};

function inStep<T>(
  work: (context: StepContext<unknown>) => Promise<T>,
  host: Partial<RunnerHost> = {},
  config = { user: 'ann', password: PASSWORD },
) {
  const source = loadSource({ name: 'test', plugin: 'test', config }, plugin);
  return Steps.during(source, { ...benchHost(scratchFolder(), plugin), ...host }, (steps) =>
    steps.run('archive', work),
  );
}

/** A shell line that leaves a child which ignores SIGTERM, and that child's id. */
function stubbornChild() {
  const file = join(scratchFolder(), 'pid');
  return {
    line: `(trap '' TERM; echo $BASHPID > ${file}; exec sleep 600) >/dev/null 2>&1 & until [ -s ${file} ]; do sleep 0.01; done`,
    pid: () => until(() => existsSync(file) && Number(readFileSync(file, 'utf8'))),
  };
}

test('arguments reach the program as they are, with no shell', async () => {
  const argument = '$(echo no) ; * "a" \\ \n é';
  expect((await inStep(({ exec }) => exec(['printf', '%s', argument]))).stdout).toBe(argument);
});

test('input of any size streams through, also by the name /dev/stdin', async () => {
  async function* input() {
    for (let count = 0; count < 64; count++) yield Buffer.alloc(100_000, 'a');
  }
  const output = await inStep(({ exec }) =>
    text(exec.stream(['cp', '/dev/stdin', '/dev/stdout'], { input: input() })),
  );
  expect(output.length).toBe(6_400_000);
});

test.each([
  ['echo half; echo "disk full" >&2; exit 3', /exited with code 3: disk full/],
  ['echo half; kill -9 $$', /killed by SIGKILL/],
  ['(echo half; exit 4) | cat', /exited with code 4/],
  ['false; echo rest', /exited with code 1/],
  ['sleep 600 & echo half; exit 5', /exited with code 5/],
])('the stream of %j throws', async (shell, cause) => {
  await expect(inStep(({ exec }) => text(exec.stream({ shell })))).rejects.toThrow(cause);
});

test('a program never sees the end of input that broke off', async () => {
  const done = join(scratchFolder(), 'done');
  async function* input() {
    yield 'half';
    throw new Error('damaged');
  }
  await expect(
    inStep(({ exec }) => exec({ shell: `cat; touch ${done}` }, { input: input() })),
  ).rejects.toThrow('damaged');
  expect(existsSync(done)).toBe(false);
});

test('a missing program and one that the policy refuses are named', async () => {
  await expect(inStep(({ exec }) => exec(['no-such-dump']))).rejects.toThrow(/no-such-dump was not found/);
  const confirm = (need: object) => {
    throw new Error(JSON.stringify(need));
  };
  await expect(inStep(({ exec }) => exec(['true']), { confirm })).rejects.toThrow('"program","value":"true"');
  await expect(inStep(({ readSecret }) => readSecret('/a'), { confirm })).rejects.toThrow('"token_file"');
});

test('a cancel kills the whole process group', async () => {
  const { line, pid } = stubbornChild();
  const cancel = new AbortController();
  const run = inStep(({ exec }) => exec({ shell: `${line}; wait` }), { signal: cancel.signal });
  const child = await pid();
  cancel.abort(new Error('canceled'));
  await expect(run).rejects.toThrow('canceled');
  await until(() => !isAlive(child));
});

test('a program is killed at its time limit, and when its reader stops', async () => {
  await expect(inStep(({ exec }) => exec(['sleep', '600'], { timeoutSeconds: 0.05 }))).rejects.toThrow(
    /its 0.05 s/,
  );
  const pid = await inStep(async ({ exec }) => {
    for await (const piece of exec.stream({ shell: 'echo $$; exec sleep 600' })) return Number(piece);
  });
  expect(isAlive(pid!)).toBe(false);
});

test('a service that a successful command starts lives on', async () => {
  const { line, pid } = stubbornChild();
  await inStep(({ exec }) => exec({ shell: line }));
  const service = await pid();
  onTestFinished(() => void process.kill(service, 'SIGKILL'));
  await inStep(({ exec }) => exec(['true']));
  expect(isAlive(service)).toBe(true);
});

test('a secret is refused as an argument, unless it is also a plain setting', async () => {
  const echo = (argument: string, config?: { user: string; password: string }) =>
    inStep(({ exec }) => exec(['echo', argument]), {}, config);
  await expect(echo(`-p${PASSWORD}`)).rejects.toMatchObject({ code: 'secret_in_arguments' });
  await expect(echo(`db://ann:${encodeURIComponent(PASSWORD)}@host`)).rejects.toThrow(/command line/);
  await expect(echo('--password=pw', { user: 'ann', password: 'pw' })).rejects.toThrow(/command line/);
  await expect(echo('--user=root', { user: 'root', password: 'root' })).resolves.toMatchObject({ code: 0 });
});

test('secrets, also those from token files, are scrubbed from errors and warnings', async () => {
  const file = join(scratchFolder(), 'token');
  writeFileSync(file, 't0ken\n');
  const warnings: string[] = [];
  const run = inStep(
    async ({ exec, warn, readSecret }) => {
      const env = { A: PASSWORD, B: await readSecret(file) };
      warn(JSON.stringify(env));
      await exec({ shell: 'echo "$A and $B" >&2; exit 1' }, { env, onStderr: warn });
    },
    { onWarning: (_, message) => warnings.push(message) },
  );
  await expect(run).rejects.toThrow('The command exited with code 1: [secret] and [secret]');
  expect(warnings).toEqual(['{"A":"[secret]","B":"[secret]"}', '[secret] and [secret]']);
});

test('a private file is for its owner alone, and goes with the run', async () => {
  const { path, mode } = await inStep(async ({ privateFile }) => {
    const path = privateFile('key', PASSWORD);
    return { path, mode: statSync(path).mode & 0o777 };
  });
  expect([mode, existsSync(path)]).toEqual([0o600, false]);
});
