import { messageOf } from '../../shared/coded-error.js';
import type { Content } from '../sdk/index.js';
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
 * A failed resume does not cost the snapshot: it is committed, and then this throws.
 */
export async function runBackup<Stored extends { complete: boolean }>(
  source: Source,
  destination: Destination<Stored>,
  host: RunnerHost,
): Promise<Stored> {
  // Pausing again first would find the source "paused already", and so leave it paused for good.
  const leftover = host.journal.read(source.name);
  if (leftover) await resumeEntry(leftover, host);

  const loaded = loadSource(source, await host.findPlugin(source.plugin));
  const { plugin } = loaded;
  const steps = new Steps(loaded, host);
  const notes: unknown[] = [];
  const writeJournal = (all: unknown[]): void => host.journal.write({ version: 1, source, notes: all });
  const warn = (error: unknown): void => host.onWarning(source.name, messageOf(error));

  async function capture(): Promise<Stored> {
    if (plugin.pause) {
      await steps.run('pause', (context) => {
        const journal = (note: unknown): void => {
          context.signal.throwIfAborted();
          writeJournal([...notes, note]);
          notes.push(note);
        };
        return plugin.pause?.({ ...context, journal });
      });
    }
    const stored = await steps.run('archive', async (context) => {
      const content = await plugin.archive(context);
      context.signal.throwIfAborted();
      return destination.store(content, context.signal);
    });
    if (plugin.verify) await steps.run('verify', (context) => plugin.verify?.(context));
    return stored;
  }

  async function resume(): Promise<void> {
    if (!plugin.resume) return;
    await callResume(loaded, notes, host);
    // A pause that would not stop may yet take effect, so it is resumed again once this process is gone.
    if (!steps.abandoned.has('pause')) host.journal.clear(source.name);
  }

  if (plugin.resume) writeJournal([]);
  const stored = await capture().catch(async (error: unknown) => {
    await resume().catch(warn);
    throw error;
  });
  const [resumed] = await Promise.allSettled([resume()]);
  host.signal.throwIfAborted();
  await destination.commit(stored);
  if (resumed.status === 'rejected') throw resumed.reason;

  // The backup is safe by now, so old copies that stay are worth a warning and no more.
  if (stored.complete && plugin.retention) {
    await steps.run('retention', (context) => plugin.retention?.(context)).catch(warn);
  }
  return stored;
}
