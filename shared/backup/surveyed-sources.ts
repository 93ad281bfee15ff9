import { Patterns } from '../filesystem/patterns.js';
import { WorkerPool } from '../threads/pool.js';
import { planBackup, type BackupPlan } from './plan.js';
import { identitiesOf, type Selection } from './selection.js';
import type { NamedStream, StreamedFolder } from './sources.js';
import { survey, type Survey } from './survey.js';
import type * as surveyTasks from './survey-tasks.js';
import type { createTasks } from './tasks.js';

export interface SourceOptions {
  paths: string[];
  streams?: NamedStream[];
  folders?: StreamedFolder[];
  exclude?: string[];
  /** Leave out the contents of folders that hold a valid `CACHEDIR.TAG`. */
  excludeCaches?: boolean;
  oneFileSystem?: boolean;
  /** Folders never to enter, such as the cache. */
  skip?: string[];
  signal?: AbortSignal;
  /** Called now and then during the survey, which on a large, cold disk takes minutes. */
  onSurveying?: () => void;
}

/** A backup's sources, laid out and under survey. It holds threads, so it must be closed. */
export class SurveyedSources {
  readonly startedAt = new Date();
  readonly plan: BackupPlan;
  readonly selection: Selection;
  readonly excludes: Patterns;
  /** The survey, and its threads for the backup itself. */
  readonly ready: Promise<{ survey: Survey; pool: WorkerPool<typeof createTasks> }>;
  private readonly pool: WorkerPool<typeof surveyTasks.createTasks>;
  private readonly closing = new AbortController();

  /** Throws if a source is missing. */
  constructor(options: SourceOptions) {
    const {
      exclude = [],
      excludeCaches = false,
      oneFileSystem = false,
      streams = [],
      folders = [],
    } = options;
    this.excludes = new Patterns(exclude);
    this.plan = planBackup(options.paths, streams, folders, this.excludes);
    this.selection = { exclude, excludeCaches, oneFileSystem, skipped: identitiesOf(options.skip ?? []) };
    this.pool = new WorkerPool('survey');
    this.pool.setUp(this.selection);
    const signal = AbortSignal.any([this.closing.signal, options.signal ?? this.closing.signal]);
    this.ready = survey(this.pool, this.plan.outermostFolders, signal, options.onSurveying).then((found) => ({
      survey: found,
      pool: this.pool.switchTo('backup'),
    }));
    // A backup that fails before it needs the survey has its own error to report.
    this.ready.catch(() => undefined);
  }

  close(): Promise<void> {
    this.closing.abort();
    return this.pool.close();
  }
}
