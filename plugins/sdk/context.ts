import type { Logger } from '../../shared/log.js';

export interface StepContext<Config> {
  /** The source's name on this device. */
  source: string;
  config: Config;
  /** Aborts when the run is canceled or the step's time is up. */
  signal: AbortSignal;
  log: Logger;
  /** Adds a line to the job's warnings. */
  warn(message: string): void;
  /** Says that a long step is getting on. A job that shows no progress loses its lease. */
  progress(): void;
}

export interface PauseContext<Config, Note> extends StepContext<Config> {
  /** Records durably what is about to be paused. Do not record what was paused already. */
  journal(note: Note): void;
}

export interface ResumeContext<Config, Note> extends StepContext<Config> {
  /** What `pause` journalled, in order. Empty if it paused nothing. */
  notes: Note[];
}

export interface RestoreContext<Config> extends StepContext<Config> {
  /** Where the snapshot's files now are: its `/a/b` is at `folder/a/b`. */
  folder: string;
}
