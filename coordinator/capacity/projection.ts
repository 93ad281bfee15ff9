import type { Retention } from '../../shared/retention/policy.js';
import { TARGET_BYTES } from '../../shared/backup/packer.js';
import { lockStepDays, REPACK_SHARE } from '../margins.js';
import { sumOf } from './sum.js';

export const RUNS_AVERAGED = 30;
const DAYS_PER_MONTH = 365 / 12;
const PERIOD_DAYS = {
  keep_daily: 1,
  keep_weekly: 7,
  keep_monthly: DAYS_PER_MONTH,
  keep_yearly: 365,
} as const;

export const PROJECTION_BASES = ['measured', 'insufficient'] as const;

/** A successful backup: one snapshot per source. */
export type Run = { bytesStored: number; versionBytes: number; isFirst: boolean }[];

export interface Volumes {
  bytesPerRun: number;
  /** One full version, as stored. */
  versionBytes: number;
  runsAveraged: number;
}

export interface Terms {
  runsPerMonth: number;
  retention: Retention;
  lockFloorDays: number;
}

export interface RawGrowth {
  months_1: number;
  months_6: number;
  months_12: number;
}

/** The terms of the steady state, in bytes. */
export type SteadyState = Record<'full_version' | keyof Retention | 'locked' | 'allowance', number>;

export interface Projection {
  raw: RawGrowth;
  steadyState: SteadyState;
  steadyStateBytes: number;
}

/** `runs` are newest first. Undefined where they are too few to say. */
export function volumesOf(runs: Run[]): Volumes | undefined {
  const [newest, previous] = runs;
  // Each source has a first snapshot of its own, also one that is added years later.
  const growing = runs
    .slice(0, RUNS_AVERAGED)
    .map((run) => run.filter(({ isFirst }) => !isFirst))
    .filter((run) => run.length > 0);
  if (!newest || !previous || growing.length === 0) return undefined;
  return {
    bytesPerRun: sumOf(growing.flat(), ({ bytesStored }) => bytesStored) / growing.length,
    versionBytes: sumOf(newest, ({ versionBytes }) => versionBytes),
    runsAveraged: growing.length,
  };
}

export function project(volumes: Volumes, terms: Terms): Projection {
  const after = (months: number): number => Math.round(volumes.bytesPerRun * terms.runsPerMonth * months);
  const steadyState = steadyStateOf(volumes, terms);
  return {
    raw: { months_1: after(1), months_6: after(6), months_12: after(12) },
    steadyState,
    steadyStateBytes: sumOf(Object.values(steadyState), (bytes) => bytes),
  };
}

/** An upper bound while the data keeps its size, since it ignores that the rules overlap. */
function steadyStateOf({ bytesPerRun, versionBytes }: Volumes, terms: Terms): SteadyState {
  const { retention, lockFloorDays } = terms;
  const runsIn = (days: number): number => (terms.runsPerMonth * days) / DAYS_PER_MONTH;
  const calendar = (rule: keyof typeof PERIOD_DAYS): number =>
    Math.round(
      retention[rule] * Math.min(Math.max(runsIn(PERIOD_DAYS[rule]), 1) * bytesPerRun, versionBytes),
    );
  const needed = {
    full_version: versionBytes,
    keep_last: Math.round(retention.keep_last * bytesPerRun),
    keep_daily: calendar('keep_daily'),
    keep_weekly: calendar('keep_weekly'),
    keep_monthly: calendar('keep_monthly'),
    keep_yearly: calendar('keep_yearly'),
    locked: Math.round(runsIn(lockFloorDays + lockStepDays(lockFloorDays)) * bytesPerRun),
  };
  return {
    ...needed,
    allowance: pruneAllowance(
      sumOf(Object.values(needed), (bytes) => bytes),
      versionBytes,
      runsIn(lockStepDays(lockFloorDays)) * bytesPerRun,
    ),
  };
}

/** The space that prune leaves, where changes are scattered so that every pack dies a little at a time. */
function pruneAllowance(neededBytes: number, versionBytes: number, bytesPerStep: number): number {
  const repacked = REPACK_SHARE * neededBytes;
  // Dead data builds up until a step's share of repacking frees as much as a step's runs replace.
  // Past half of a pack, it is repacked whatever the share.
  const dead = Math.min(bytesPerStep / (2 * REPACK_SHARE), versionBytes / 2);
  // A pack is repacked whole, and two steps' old copies can be waiting at once.
  const wholePacks = 2 * Math.min(versionBytes, TARGET_BYTES.data);
  return Math.round(repacked + dead + wholePacks);
}
