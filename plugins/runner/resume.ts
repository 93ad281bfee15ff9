import { messageOf } from '../../shared/coded-error.js';
import { pluginErrors } from '../errors.js';
import type { RunnerHost } from './host.js';
import type { JournalEntry } from './journal.js';
import { loadSource, type LoadedSource } from './source.js';
import { Steps } from './steps.js';

export async function callResume(source: LoadedSource, notes: unknown[], host: RunnerHost): Promise<void> {
  try {
    await new Steps(source, host).run('resume', (context) => source.plugin.resume?.({ ...context, notes }));
  } catch (error) {
    throw pluginErrors.source_still_paused(source.name, messageOf(error));
  }
}

/** Resumes what an earlier run left paused. */
export async function resumeEntry({ source, notes }: JournalEntry, host: RunnerHost): Promise<void> {
  await callResume(loadSource(source, await host.findPlugin(source.plugin)), notes, host);
  host.journal.clear(source.name);
}

/** Tries once to resume everything in the journal. What fails is logged, and stays there. */
export async function resumeAll(host: RunnerHost): Promise<void> {
  for (const file of host.journal.files()) {
    try {
      const entry = file.read();
      if (entry) await resumeEntry(entry, host);
    } catch (error) {
      host.log.error(messageOf(error));
    }
  }
}
