import { messageOf } from '../../../sdk/index.js';
import { Target } from '../target.js';
import type { Settings, StandaloneConfig } from './config.js';
import type { RunProgress, Runs } from './runs.js';
import { isOverdue } from './schedule.js';
import type { BackupResult } from './state.js';

export interface BackupStatus {
  /** `pending` is before the first run. `failed` and `overdue` fail a health check. */
  health: 'ok' | 'pending' | 'off' | 'failed' | 'overdue';
  target: string | null;
  /** Why the target cannot be listed, in which case `archives` is null. */
  target_error: string | null;
  archives: { count: number; bytes: number } | null;
  settings: Settings;
  time_zone: string;
  running: RunProgress | null;
  /** A run paused the queue and could not resume it. */
  resume_pending: boolean;
  last: BackupResult | null;
  last_success_at: string | null;
  next_run_at: string | null;
  /** Newest first. */
  results: BackupResult[];
}

export function isHealthy({ health }: BackupStatus): boolean {
  return health !== 'failed' && health !== 'overdue';
}

export async function statusOf(config: StandaloneConfig, runs: Runs, now: Date): Promise<BackupStatus> {
  // Taken before the listing, so that a run which is said to be over has its archive counted.
  const state = runs.store.read();
  const running = runs.progress ?? null;
  const settings = runs.settings(state);
  const { target = null } = config;
  const listing = await listTarget(config);
  const last = state.results[0] ?? null;
  const isScheduled = target !== null && settings.enabled;
  const resumePending = state.pause !== undefined && state.running === undefined;

  function health(): BackupStatus['health'] {
    if (target === null) return 'off';
    if (last?.ok === false || listing.target_error !== null || resumePending) return 'failed';
    if (isScheduled && isOverdue([state.last_success_at, state.scheduled_since], now)) return 'overdue';
    return last ? 'ok' : 'pending';
  }

  return {
    health: health(),
    target,
    ...listing,
    settings,
    time_zone: Intl.DateTimeFormat().resolvedOptions().timeZone,
    running,
    resume_pending: resumePending,
    last,
    last_success_at: state.last_success_at ?? null,
    next_run_at: (isScheduled && state.next_run_at) || null,
    results: state.results,
  };
}

async function listTarget(
  config: StandaloneConfig,
): Promise<Pick<BackupStatus, 'archives' | 'target_error'>> {
  const { target } = config;
  if (target === undefined) return { archives: null, target_error: null };
  try {
    const archives = await new Target({ ...config, target }).list();
    const bytes = archives.reduce((sum, archive) => sum + archive.bytes, 0);
    return { archives: { count: archives.length, bytes }, target_error: null };
  } catch (error) {
    return { archives: null, target_error: messageOf(error) };
  }
}
