import { messageOf } from '../../shared/coded-error.js';
import { backupNeeds } from '../../shared/source-config/needs.js';
import type { Content, Plugin } from '../sdk/index.js';
import { confirmContent } from './content.js';
import type { RunnerHost } from './host.js';
import { callResume, resumeEntry } from './resume.js';
import { loadSource, type Source } from './source.js';
import { Steps } from './steps.js';

/** Where a source's content goes. Storing and committing are apart so that the source waits only for the first. */
export interface Destination<Stored> {
  store(content: Content, signal: AbortSignal): Promise<Stored>;
  commit(stored: Stored): Promise<void>;
}

/**
 * Backs up one source. Whatever happens, what it paused is resumed or stays in the journal.
 * A failed resume does not cost the snapshot: it is committed, and then this throws or warns.
 */
export async function runBackup<Stored extends { complete: boolean }>(
  source: Source,
  destination: Destination<Stored>,
  host: RunnerHost,
): Promise<Stored> {
  const loaded = loadSource(source, await host.findPlugin(source.plugin));
  for (const need of backupNeeds(loaded.marked)) host.confirm(need);

  const owedNotes = await resumeLeftover(source, loaded.plugin, host);
  return Steps.during(loaded, host, (steps) => runSteps(source, owedNotes, steps, destination, host));
}

/**
 * Pausing again first would find the source "paused already", and so leave it paused for good.
 * Gives the notes that are still owed a resume, where the plugin lets this run take them over.
 */
async function resumeLeftover(source: Source, plugin: Plugin, host: RunnerHost): Promise<unknown[]> {
  const leftover = host.journal.read(source.name);
  if (!leftover) return [];
  const isSamePlugin = leftover.source.plugin === source.plugin;
  try {
    await resumeEntry(leftover, host).catch((error: unknown) => {
      const changed = JSON.stringify(leftover.source.config) !== JSON.stringify(source.config);
      if (!changed || !isSamePlugin || !plugin.resumesWithNewConfig) throw error;
      return resumeEntry({ ...leftover, source }, host);
    });
    return [];
  } catch (error) {
    if (!isSamePlugin || !plugin.backsUpWhileStillPaused) throw error;
    host.onWarning(source.name, messageOf(error));
    return leftover.notes;
  }
}

async function runSteps<Stored extends { complete: boolean }>(
  source: Source,
  owedNotes: unknown[],
  steps: Steps,
  destination: Destination<Stored>,
  host: RunnerHost,
): Promise<Stored> {
  const { plugin } = steps.source;
  const { pausing } = steps;
  const notes = [...owedNotes];
  const writeJournal = (all: unknown[]): void => host.journal.write({ version: 1, source, notes: all });
  const warn = (error: unknown): void => host.onWarning(source.name, messageOf(error));

  async function capture(): Promise<{ stored: Stored } | { content: Content }> {
    if (pausing && plugin.pause) {
      await steps.run('pause', (context) => {
        const journal = (note: unknown): void => {
          context.signal.throwIfAborted();
          writeJournal([...notes, note]);
          notes.push(note);
        };
        return plugin.pause?.({ ...context, journal });
      });
    }
    const captured = await steps.run('archive', async (context) => {
      const content = await plugin.archive(context);
      context.signal.throwIfAborted();
      confirmContent(content);
      for (const line of content.leftOut ?? []) host.onLeftOut?.(source.name, steps.scrub(line));
      return content.afterResume ? { content } : { stored: await destination.store(content, context.signal) };
    });
    if (plugin.verify) await steps.run('verify', (context) => plugin.verify?.(context));
    return captured;
  }

  async function resume(): Promise<void> {
    if (!pausing) return;
    await callResume(steps, notes);
    // A pause that would not stop may yet take effect, so it is resumed again once this process is gone.
    if (!steps.abandoned.has('pause')) host.journal.clear(source.name);
  }

  if (pausing) writeJournal(notes);
  const captured = await capture().catch(async (error: unknown) => {
    await resume().catch(warn);
    throw error;
  });
  const [resumed] = await Promise.allSettled([resume()]);
  const stored =
    'stored' in captured
      ? captured.stored
      : await steps.run('archive', ({ signal }) => destination.store(captured.content, signal), Infinity);
  host.signal.throwIfAborted();
  await destination.commit(stored);
  if (resumed.status === 'rejected') {
    if (!plugin.backsUpWhileStillPaused) throw resumed.reason;
    warn(resumed.reason);
  }

  // The backup is safe by now, so old copies that stay are worth a warning and no more.
  if (stored.complete && plugin.retention) {
    await steps.run('retention', (context) => plugin.retention?.(context)).catch(warn);
  }
  return stored;
}
