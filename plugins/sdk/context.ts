import type { Exec } from './exec.js';

/** Goes to the device's log, scrubbed of secrets. */
export type Log = Record<'debug' | 'info' | 'warn' | 'error', (message: string) => void>;

/** What every step gets. Its functions can be destructured. */
export interface StepContext<Config> {
  /** The source's name on this device. */
  source: string;
  config: Config;
  /** Aborts when the run is canceled or the step's time is up. The step then has 5 s to return. */
  signal: AbortSignal;
  log: Log;
  exec: Exec;
  /** Adds a line to the job's warnings. */
  warn: (message: string) => void;
  /** Says that a long step is getting on. A job that shows no progress loses its lease. */
  progress: () => void;
  /**
   * A private folder that all steps of this run share. The runner removes it, also after a crash, so
   * `resume` cannot count on it. To save a file from it, hand over a `fileStream`, not its path.
   */
  scratch: () => string;
  /** Writes a file in the scratch folder that only this user can read, such as one with a password. Gives its path. */
  privateFile: (name: string, content: string | Uint8Array) => string;
  /** The text of a `field.tokenFile()`, without its final line break. From then on it is scrubbed like any secret. */
  readSecret: (path: string) => Promise<string>;
}

export interface PauseContext<Config, Note> extends StepContext<Config> {
  /** Records durably what is about to be paused. Do not record what was paused already. */
  journal: (note: Note) => void;
}

export interface ResumeContext<Config, Note> extends StepContext<Config> {
  /** What `pause` journalled, in order. Empty if it paused nothing. */
  notes: Note[];
}

/** The snapshot to be restored. Every byte is verified as it is read, and damage throws. */
export interface SnapshotContent {
  /** What it holds: the paths that were saved, and `/NAME` for each stream. */
  paths: string[];
  /** A stream by its name, or a file by its absolute path. Suits `exec(…, { input })`. Throws at once if absent. */
  open: (name: string) => Promise<AsyncIterable<Buffer>>;
  /** Writes all of it into the scratch folder, and gives the folder under which its `/a/b` is `a/b`. */
  extract: () => Promise<string>;
}

export interface RestoreContext<Config> extends StepContext<Config> {
  snapshot: SnapshotContent;
  /** Whether the operator agreed to replace data. Without it, refuse a service that is not empty. */
  overwrite: boolean;
}
