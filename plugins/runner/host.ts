import type { Logger } from '../../shared/log.js';
import type { Plugin, Step } from '../sdk/index.js';
import type { PauseJournal } from './journal.js';

/** What the runner needs from the program that it runs in. */
export interface RunnerHost {
  findPlugin(name: string): Promise<Plugin | undefined>;
  journal: PauseJournal;
  log: Logger;
  /** Cancels the run. What it paused is still resumed. */
  signal: AbortSignal;
  /** A step has begun, or says that it is getting on. */
  onProgress(source: string, step: Step): void;
  onWarning(source: string, message: string): void;
}
