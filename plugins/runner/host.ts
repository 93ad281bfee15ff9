import type { Logger } from '../../shared/log.js';
import type { Need } from '../../shared/policy.js';
import type { LogLevel } from '../../shared/protocol.js';
import type { Plugin, Step } from '../sdk/index.js';
import type { PauseJournal } from './journal.js';
import type { Secrets } from './secrets.js';

/** What the runner needs from the program that it runs in. */
export interface RunnerHost {
  findPlugin(name: string): Promise<Plugin | undefined>;
  journal: PauseJournal;
  /** A folder that is this run's alone. The runner makes it on demand, and removes it. */
  scratch: string;
  /** Throws unless the device's policy allows it. */
  confirm(need: Need): void;
  log: Logger;
  /** Cancels the run. What it paused is still resumed. */
  signal: AbortSignal;
  /** A step has begun, and may take this many milliseconds. When it ends, this is called with Infinity. */
  onStep?(source: string, step: Step, limit: number): void;
  /** A step has begun, or says that it is getting on. */
  onProgress(source: string, step: Step): void;
  /** A run has begun with these secrets, which the host may have to keep out of output of its own. */
  onSecrets?(secrets: Secrets): void;
  /** A line that a plugin has logged, without its secrets. Debugging lines stay on the device. */
  onLog?(level: LogLevel, source: string, message: string): void;
  onWarning(source: string, message: string): void;
  onLeftOut?(source: string, line: string): void;
}
