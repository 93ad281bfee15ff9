import { createHash } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { StateFile } from '../../shared/state-file.js';

const entrySchema = z.object({
  version: z.literal(1),
  /** With the settings of the run that paused it, which may since have changed. */
  source: z.object({ name: z.string(), plugin: z.string(), config: z.unknown() }),
  notes: z.array(z.unknown()),
});

export type JournalEntry = z.infer<typeof entrySchema>;

/** The sources that are owed a `resume`, one file each. One run at a time may use a journal. */
export class PauseJournal {
  constructor(private readonly folder: string) {}

  files(): StateFile<JournalEntry>[] {
    const names = existsSync(this.folder) ? readdirSync(this.folder) : [];
    return names
      .filter((name) => name.endsWith('.json'))
      .map((name) => new StateFile(join(this.folder, name), entrySchema));
  }

  read(source: string): JournalEntry | undefined {
    return this.fileOf(source).read();
  }

  write(entry: JournalEntry): void {
    this.fileOf(entry.source.name).write(entry);
  }

  /** An entry that came back after a power cut could undo a pause that a person has made since. */
  clear(source: string): void {
    this.fileOf(source).remove();
  }

  private fileOf(source: string): StateFile<JournalEntry> {
    const name = createHash('sha256').update(source).digest('hex');
    return new StateFile(join(this.folder, `${name}.json`), entrySchema);
  }
}
