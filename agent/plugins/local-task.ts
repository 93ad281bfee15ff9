import { join } from 'node:path';
import { PauseJournal } from '../../plugins/runner/journal.js';
import type { Source } from '../../plugins/runner/source.js';
import type { BackupResult } from '../../shared/backup/backup.js';
import type { CommonOptions } from '../cli/open.js';

// What `bkp plugin run` and `restore` say to the process that holds the plugin.

export interface LocalTask {
  /** This source's own state: its journal and its scratch folder. */
  state: string;
  /** Its `plugin` is a name, or the URL of a module. */
  source: Source;
  /** Where the repository is, and how to reach it. */
  access: CommonOptions;
  work: { kind: 'backup' } | { kind: 'restore'; snapshot: string; overwrite: boolean } | { kind: 'resume' };
}

export type LocalOutcome =
  | { kind: 'saved'; result: BackupResult }
  | { kind: 'restored'; snapshot: string }
  | { kind: 'failed'; code: string; message: string };

export type LocalReport =
  | LocalOutcome
  | { kind: 'warning'; message: string }
  | { kind: 'left out'; message: string }
  | { kind: 'progress'; files: number; bytes: number };

export const journalIn = (state: string): PauseJournal => new PauseJournal(join(state, 'paused'));
export const scratchIn = (state: string): string => join(state, 'scratch');
