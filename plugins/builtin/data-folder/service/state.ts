import { lchownSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { hasCode, messageOf, StateFile, z } from '../../../sdk/index.js';
import { leftOut, trigger } from '../archive/manifest.js';
import { errors } from '../errors.js';
import { STATE_FILE } from '../names.js';
import { settingsSchema } from './config.js';
import { lockState } from './lock.js';

const RESULTS_KEPT = 10;
const time = z.iso.datetime();

const resultSchema = z.object({
  ok: z.boolean(),
  time,
  trigger,
  duration_seconds: z.number().nullable(),
  /** The archive's name in the target, and its size. */
  file: z.string().nullable(),
  bytes: z.number().nullable(),
  /** What went into it. */
  files: z.number().nullable(),
  data_bytes: z.number().nullable(),
  error: z.object({ code: z.string(), message: z.string() }).nullable(),
  warnings: z.array(z.string()),
  left_out: leftOut,
  left_out_count: z.number(),
  /** The old archives that retention deleted. */
  removed: z.array(z.string()),
});

export const stateSchema = z.strictObject({
  version: z.literal(1),
  /** Absent until an admin changes them, so that the configuration's first values hold until then. */
  settings: settingsSchema.optional(),
  next_run_at: time.optional(),
  /** Since when a daily backup is expected. */
  scheduled_since: time.optional(),
  last_success_at: time.optional(),
  /** Newest first. */
  results: z.array(resultSchema).default([]),
  /** Notes that outlive a crash: a run is under way, and the queue's pause is ours to undo. */
  running: z.object({ time, trigger }).optional(),
  pause: z.object({ time }).optional(),
});

export type State = z.infer<typeof stateSchema>;
export type BackupResult = z.infer<typeof resultSchema>;

/** A run's result while nothing is known but its start. */
export function blankResult(start: Pick<BackupResult, 'time' | 'trigger'>): BackupResult {
  const unknown = {
    duration_seconds: null,
    file: null,
    bytes: null,
    files: null,
    data_bytes: null,
    error: null,
  };
  return { ok: false, ...start, ...unknown, warnings: [], left_out: [], left_out_count: 0, removed: [] };
}

/** `backup.json`. It is read for each use, since `run` may work beside `serve`. */
export class StateStore {
  private readonly file: StateFile<State>;

  constructor(private readonly data: string) {
    this.file = new StateFile(join(data, STATE_FILE), stateSchema);
  }

  read(): State {
    // Writing would otherwise create a data folder that is missing.
    try {
      if (!statSync(this.data).isDirectory()) throw new Error('it is not a folder');
    } catch (error) {
      throw errors.data_unusable(this.data, messageOf(error));
    }
    return this.file.read() ?? { version: 1, results: [] };
  }

  /** `change` sees the state as it is, and no other process writes until it is saved. */
  async update(change: (state: State) => Partial<State>): Promise<void> {
    const release = await lockState(this.data);
    try {
      const state = this.read();
      this.file.write({ ...state, ...change(state) });
      if (process.getuid?.() === 0) this.handToOwner();
    } finally {
      release();
    }
  }

  record(result: BackupResult): Promise<void> {
    return this.update(({ results }) => ({
      results: [result, ...results].slice(0, RESULTS_KEPT),
      running: undefined,
      ...(result.ok && { last_success_at: result.time }),
    }));
  }

  /** The file is private, and one run by root must not lock the application out of it. */
  private handToOwner(): void {
    const { uid, gid } = statSync(this.data);
    try {
      lchownSync(this.file.path, uid, gid);
    } catch (error) {
      // Root is nobody special on some shares and in some containers.
      if (!hasCode(error, 'EPERM', 'EINVAL')) throw error;
    }
  }
}
