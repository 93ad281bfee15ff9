// The side of `runInChild` that runs in the child.
import { once, setMaxListeners } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { RunnerHost } from '../../plugins/runner/host.js';
import type { Secrets } from '../../plugins/runner/secrets.js';
import type { Plugin } from '../../plugins/sdk/index.js';
import { MINUTE } from '../../shared/clock.js';
import { messageOf } from '../../shared/coded-error.js';
import type { Envelope } from './child.js';

const LOADING_LIMIT = MINUTE;

export interface Parent<Report> {
  send(report: Report): Promise<unknown>;
  /** The part of a runner's host that lets the parent cancel a plugin, and end one that hangs. */
  watch(
    find: (name: string) => Promise<Plugin | undefined>,
  ): Pick<RunnerHost, 'findPlugin' | 'signal' | 'onStep' | 'onSecrets'>;
}

/** Waits for the parent's task, performs it, and ends the process. */
export async function serveParent<Task, Report>(
  perform: (task: Task, parent: Parent<Report>) => Promise<void>,
): Promise<never> {
  // With a callback, a channel that has closed is not an error: the parent is gone, and we are stopping.
  const post = (envelope: Envelope<Report>): Promise<unknown> =>
    new Promise((resolve) => process.send?.(envelope, resolve));
  const announce = (step: string, limit: number): void =>
    void post({ deadline: Number.isFinite(limit) ? { step, limit } : null });

  const stop = new AbortController();
  // Each request in flight listens to it.
  setMaxListeners(0, stop.signal);
  for (const event of ['SIGTERM', 'SIGINT', 'disconnect']) process.on(event, () => stop.abort());
  if (!process.connected) stop.abort();
  new Worker(new URL('./watchdog.js', import.meta.url), { workerData: Number(process.argv[2]) }).unref();

  const secrets: Secrets[] = [];
  const scrub = (text: string): string => secrets.reduce((rest, each) => each.scrub(rest), text);
  scrubConsole(scrub);
  process.on('uncaughtException', (error) => {
    console.error(error);
    void post({ lastWords: scrub(messageOf(error)) }).then(() => process.exit(1));
  });

  const [task] = (await once(process, 'message')) as [Task];
  await perform(task, {
    send: (report) => post({ report }),
    watch: (find) => ({
      signal: stop.signal,
      onStep: (_, step, limit) => announce(step, limit),
      onSecrets: (more) => secrets.push(more),
      findPlugin(name) {
        announce('loading', LOADING_LIMIT);
        return find(name).finally(() => announce('loading', Infinity));
      },
    }),
  });
  // The parent clears our process group when we end. With the parent dead, that falls to us.
  if (!process.connected) process.kill(-process.pid, 'SIGKILL');
  // A plugin may have left timers or sockets open.
  process.exit(0);
}

/** What a plugin prints goes to the device's log, so a `console.log(config)` must not put a password there. */
function scrubConsole(scrub: (text: string) => string): void {
  for (const stream of [process.stdout, process.stderr]) {
    const write = stream.write.bind(stream) as (data: unknown, ...rest: unknown[]) => boolean;
    stream.write = (data: unknown, ...rest: unknown[]) =>
      write(typeof data === 'string' ? scrub(data) : data, ...rest);
  }
}
