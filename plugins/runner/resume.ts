import { messageOf } from '../../shared/coded-error.js';
import { pluginErrors } from '../errors.js';
import type { RunnerHost } from './host.js';
import type { JournalEntry } from './journal.js';
import { loadSource } from './source.js';
import { Steps } from './steps.js';

export async function callResume(steps: Steps, notes: unknown[]): Promise<void> {
  const { name, plugin } = steps.source;
  try {
    await steps.run('resume', (context) => plugin.resume?.({ ...context, notes }));
  } catch (error) {
    throw pluginErrors.source_still_paused(name, messageOf(error));
  }
}

/** Resumes what an earlier run left paused. */
export async function resumeEntry({ source, notes }: JournalEntry, host: RunnerHost): Promise<void> {
  const loaded = loadSource(source, await host.findPlugin(source.plugin));
  await Steps.during(loaded, host, (steps) => callResume(steps, notes));
  host.journal.clear(source.name);
}

/** Tries once to resume everything in the journal. What fails is logged, and stays there. */
export async function resumeAll(host: RunnerHost, files = host.journal.files()): Promise<void> {
  for (const file of files) {
    try {
      const entry = file.read();
      if (entry) await resumeEntry(entry, host);
    } catch (error) {
      host.log.error(messageOf(error));
    }
  }
}
