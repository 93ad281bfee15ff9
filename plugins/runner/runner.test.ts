import { once } from 'node:events';
import { cpSync } from 'node:fs';
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { scratchFolder } from '../../test/harness/scratch.js';
import { z, type Plugin, type StepContext } from '../sdk/index.js';
import { runBackup } from './backup.js';
import type { RunnerHost } from './host.js';
import { PauseJournal } from './journal.js';
import { resumeAll } from './resume.js';

const source = { name: 'queue', plugin: 'worker', config: { port: 1 } };
const WHILE_PAUSED = ['pause', 'archive', 'store', 'verify'] as const;

type Hook = (context: Pick<StepContext<unknown>, 'signal'>) => unknown;

/** A worker that can be paused, its plugin, and a runner's host. `hooks` run at the end of the named steps. */
function scene(hooks: Record<string, Hook> = {}, overrides: Partial<Plugin> = {}) {
  const folder = scratchFolder();
  const cancel = new AbortController();
  const seen = { paused: false, complete: true, calls: [] as string[], warnings: [] as string[] };
  const step = (name: string) => async (context: Parameters<Hook>[0]) => {
    seen.calls.push(name);
    await hooks[name]?.(context);
  };
  const plugin: Plugin = {
    name: 'worker',
    apiVersion: 1,
    config: z.object({ port: z.number() }),
    pause(context) {
      if (!seen.paused) context.journal('worker');
      seen.paused = true;
      return step('pause')(context);
    },
    archive: (context) => step('archive')(context).then(() => ({ paths: ['/data'] })),
    verify: step('verify'),
    async resume(context) {
      await step('resume')(context);
      if (context.notes.includes('worker')) seen.paused = false;
    },
    retention: step('retention'),
    ...overrides,
  };
  const host: RunnerHost = {
    findPlugin: async (name) => (name === plugin.name ? plugin : undefined),
    journal: new PauseJournal(folder),
    scratch: `${folder}/scratch`,
    confirm: () => undefined,
    log: pino({ level: 'silent' }),
    signal: cancel.signal,
    onProgress: () => undefined,
    onWarning: (_, message) => seen.warnings.push(message),
  };
  const destination = {
    store: (_: unknown, signal: AbortSignal) =>
      step('store')({ signal }).then(() => ({ complete: seen.complete })),
    commit: () => step('commit')(cancel),
  };
  return { seen, host, folder, cancel, run: (what = source) => runBackup(what, destination, host) };
}

const fail = () => Promise.reject(new Error('it broke'));

test('the source is resumed before the commit, and retention comes last', async () => {
  const { run, seen, host } = scene();
  await run();
  expect(seen.calls).toEqual([...WHILE_PAUSED, 'resume', 'commit', 'retention']);
  expect([seen.paused, host.journal.files()]).toEqual([false, []]);
});

test.each(WHILE_PAUSED)('a failure in %s resumes the source and commits nothing', async (step) => {
  const { run, seen } = scene({ [step]: fail });
  await expect(run()).rejects.toThrow('it broke');
  expect([seen.calls.slice(-2), seen.paused]).toEqual([[step, 'resume'], false]);
});

test.each(WHILE_PAUSED)('a cancel in %s resumes the source and commits nothing', async (step) => {
  const { run, seen, cancel } = scene({ [step]: () => cancel.abort(new Error('canceled')) });
  await expect(run()).rejects.toThrow('canceled');
  expect([seen.calls.slice(-2), seen.paused]).toEqual([[step, 'resume'], false]);
});

test('a step that runs out of time is told to stop, and the source is resumed', async () => {
  const { run, seen } = scene(
    { store: ({ signal }) => once(signal, 'abort') },
    { timeouts: () => ({ archive: 0.01 }) },
  );
  await expect(run()).rejects.toMatchObject({ code: 'step_timed_out' });
  expect(seen.paused).toBe(false);
});

test('a pause that hangs is resumed, and stays in the journal in case it wakes', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const { run, seen, host } = scene({ pause: () => new Promise(() => undefined) });
  const outcome = run().catch((error: unknown) => error);
  await vi.waitUntil(() => seen.paused, { timeout: 60_000 });
  await vi.runAllTimersAsync();
  expect(await outcome).toMatchObject({ code: 'step_timed_out' });
  expect([seen.paused, host.journal.files().length]).toEqual([false, 1]);
});

test('what was paused before the run stays paused', async () => {
  const { run, seen } = scene();
  seen.paused = true;
  await run();
  expect(seen.paused).toBe(true);
});

test.each(WHILE_PAUSED)('the journal as it stands in %s is enough to resume after a crash', async (step) => {
  const next = scene();
  const crashing = scene({ [step]: () => cpSync(crashing.folder, next.folder, { recursive: true }) });
  await crashing.run();
  next.seen.paused = true;
  await resumeAll(next.host);
  expect([next.seen.paused, next.host.journal.files()]).toEqual([false, []]);
});

test('a failed resume keeps the snapshot, fails the run, and is made good before the next pause', async () => {
  const resume = vi.fn().mockImplementationOnce(fail).mockImplementationOnce(fail);
  const { run, seen, host } = scene({ resume });
  await expect(run()).rejects.toMatchObject({ code: 'source_still_paused' });
  expect(seen.calls.at(-1)).toBe('commit');
  await resumeAll(host);
  expect([seen.paused, host.journal.files().length]).toEqual([true, 1]);

  await run();
  expect([seen.paused, host.journal.files()]).toEqual([false, []]);
});

test('retention does not follow an incomplete snapshot, and its failure is a warning', async () => {
  const { run, seen } = scene({ retention: fail });
  seen.complete = false;
  await run();
  expect(seen.calls).not.toContain('retention');
  seen.complete = true;
  await run();
  expect(seen.warnings).toEqual(['The retention step failed: it broke']);
});

test('an unknown plugin, bad settings and a pause with no resume are refused before any step', async () => {
  const { run, seen } = scene();
  await expect(run({ ...source, plugin: 'other' })).rejects.toMatchObject({ code: 'plugin_missing' });
  await expect(run({ ...source, config: {} as never })).rejects.toThrow(/queue are not valid: port/);
  await expect(scene({}, { resume: undefined }).run()).rejects.toMatchObject({
    code: 'plugin_cannot_resume',
  });
  expect(seen.calls).toEqual([]);
});

test('content that no longer needs the pause is read after the resume', async () => {
  const { run, seen } = scene({}, { archive: () => ({ paths: ['/copy'], afterResume: true }) });
  await run();
  expect(seen.calls).toEqual(['pause', 'verify', 'resume', 'store', 'commit', 'retention']);
});

test.each([
  [undefined, /expected object/],
  [{ paths: ['/data'], stream: [] }, /"stream"/],
  [{ paths: ['data'] }, /paths.0: must be an absolute path/],
  [{ streams: [{ name: 'dump', data: 'text' }] }, /streams.0.data: must be a stream/],
])('an archive step that returns %j fails the run, naming the mistake', async (content, cause) => {
  const { run, seen } = scene({}, { archive: () => content as never });
  await expect(run()).rejects.toThrow(cause);
  expect(seen.calls).toEqual(['pause', 'resume']);
});
