import type { ZodType } from 'zod';
import type { NamedStream, StreamedFolder } from '../../shared/backup/sources.js';
import type { PauseContext, RestoreContext, ResumeContext, StepContext } from './context.js';

/** Grows only when a plugin written for the version before would break. */
export const API_VERSION = 1;

export type Step = 'pause' | 'archive' | 'verify' | 'resume' | 'retention' | 'restore';

/** What a source hands over. The engine walks the paths and reads the streams. */
export interface Content {
  paths?: string[];
  streams?: NamedStream[];
  folders?: StreamedFolder[];
  /** Patterns in restic's syntax. */
  exclude?: string[];
  excludeCaches?: boolean;
  oneFileSystem?: boolean;
  /** Accept a path that had files and now has none. */
  allowEmpty?: boolean;
  /**
   * The content is a copy that no longer needs the pause, such as a tarball. Then `verify` and `resume`
   * come first, and the engine reads it afterwards. Open it lazily, as a generator does.
   */
  afterResume?: boolean;
  /** What the plugin left out on purpose, a line for each. The result lists it. */
  leftOut?: string[];
}

type Done = void | Promise<void>;

/**
 * A kind of source. A backup calls `pause`, `archive`, `verify` and `resume`, commits the snapshot,
 * and then calls `retention`. Only `archive` is required.
 *
 * `Note` is what `pause` journals for `resume`. It must survive `JSON.stringify`.
 */
export interface Plugin<Config = unknown, Note = unknown> {
  /** Up to 64 lower-case letters, digits and dashes, starting with a letter. */
  name: string;
  apiVersion: typeof API_VERSION;
  /** A `z.strictObject`. Build its sensitive settings from `field`, and `.describe()` it and each of them. */
  config: ZodType<Config>;
  /** Seconds that steps may take, in place of the defaults. `archive` includes the engine's work. */
  timeouts?(config: Config): Partial<Record<Step, number>>;

  /** False where these settings leave nothing to pause. Then neither `pause` nor `resume` is called. */
  pauses?(config: Config): boolean;
  /** If `resume` keeps failing with the settings of the run that paused, the next run may try it with its own. */
  resumesWithNewConfig?: boolean;
  /**
   * A `resume` that fails is a warning, and backups go on while it is owed. `pause` must then be able to
   * find its service still paused, and `resume` gets the earlier run's notes too, with the newer settings.
   */
  backsUpWhileStillPaused?: boolean;

  /** Brings the source to a quiet point. Journal each thing before pausing it. */
  pause?(context: PauseContext<Config, Note>): Done;
  /** Hands over what to save. Streams are read one at a time, after this returns. */
  archive(context: StepContext<Config>): Content | Promise<Content>;
  /** Proves that what the plugin wrote reads back. If it throws there is no snapshot. */
  verify?(context: StepContext<Config>): Done;
  /** Undoes `pause`. It is called after every run, maybe by another process, and again until it succeeds. */
  resume?(context: ResumeContext<Config, Note>): Done;
  /** Drops old copies that the plugin keeps itself. Called only after a complete success. */
  retention?(context: StepContext<Config>): Done;
  /**
   * Puts a snapshot back into the live service. It is called only when the job asks for a live restore and
   * the policy's `live_restores` names this plugin. Any other restore writes files and needs no plugin.
   */
  restore?(context: RestoreContext<Config>): Done;
}

/** What a plugin's module exports by default. Each run gets a plugin of its own. */
export type PluginFactory = () => Plugin;

/** Infers the steps' types from the config schema. */
export function definePlugin<Config, Note = never>(plugin: Plugin<Config, Note>): Plugin<Config, Note> {
  return plugin;
}
