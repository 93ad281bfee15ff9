import { createHash } from 'node:crypto';
import { existsSync, readdirSync, rmSync } from 'node:fs';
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

  /** Not made durable: an entry that comes back after a power cut costs one more resume. */
  clear(source: string): void {
    rmSync(this.fileOf(source).path, { force: true });
  }

  private fileOf(source: string): StateFile<JournalEntry> {
    const name = createHash('sha256').update(source).digest('hex');
    return new StateFile(join(this.folder, `${name}.json`), entrySchema);
  }
}
