import { join } from 'node:path';
import { pino } from 'pino';
import type { RunnerHost } from '../runner/host.js';
import { PauseJournal } from '../runner/journal.js';
import type { Plugin } from '../sdk/index.js';

/** The runner's surroundings for the kit: state in `folder`, no policy, and nobody listening. */
export function benchHost(
  folder: string,
  plugin: Plugin,
  signal: AbortSignal = new AbortController().signal,
): RunnerHost {
  return {
    findPlugin: () => Promise.resolve(plugin),
    journal: new PauseJournal(join(folder, 'paused')),
    scratch: join(folder, 'scratch'),
    confirm: () => undefined,
    log: pino({ enabled: false }),
    signal,
    onProgress: () => undefined,
    onWarning: () => undefined,
  };
}
