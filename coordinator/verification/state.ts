import type { Id } from '../../shared/repository/layout.js';

/** One object of a repository that is not as it was stored. It names no file, so any viewer may see it. */
export interface Fault {
  key: string;
  message: string;
  /** It costs no snapshot anything any more, so it only waits for prune. */
  harmless: boolean;
}

/** What cannot be got back from one snapshot. */
export interface SnapshotDamage {
  /** The snapshot cannot be opened at all: its own file, or the repository's key or config, is lost. */
  whole: boolean;
  /** How many files and folders are hit. */
  count: number;
  /** The first of them. */
  paths: string[];
}

/** One reading of all packs, in the order of their ids, over as many turns as it takes. */
export interface Pass {
  started_at: Date;
  /** The last pack that was read. Empty at first. */
  after: Id;
  bytes_left: number;
  /** A person asked for it, so it does not wait for the budget. */
  asked: boolean;
}

export interface Drill {
  at: Date;
  passed: boolean;
  sources: number;
  files: number;
  bytes: number;
}

/** What verification knows of a repository. Only the coordinator that holds the claim writes it. */
export interface Verification {
  pass?: Pass;
  /** When the last finished pass began: all that was stored by then has been read since. */
  read_through_at?: Date;
  drill?: Drill;
  proven_at?: Date;
  /** While a snapshot is hit, or relies on an object that has a fault. */
  damage?: { since: Date; snapshots: number };
  faults?: Fault[];
  /** Keys that storage would not give in the last turn, though it gave others. */
  refused?: string[];
  /** Why the last turn reached no verdict. */
  problem?: string;
  /** Since when no turn has reached one. */
  problem_since?: Date;
  /** The size of all packs, which is what a pass reads. */
  pack_bytes?: number;
  /** What the last turn with a drill read beside its share of the pass. */
  drill_bytes?: number;
}

/** Verification's part of a repository's record. */
export interface VerificationFields {
  /** When its next turn is due. */
  verify_at: Date;
  verify_asked?: true;
  verify_claim?: { id: string; until: Date };
  verification?: Verification;
}
