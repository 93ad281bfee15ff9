import { DAY, HOUR, MINUTE, SECOND } from '../shared/clock.js';

/** How often a job is tried before it fails. */
export const MAX_ATTEMPTS = 5;
/** Attempts cut by sleep do not count among those: a laptop may need many sittings for its first backup. */
export const MAX_INTERRUPTIONS = 100;
/** Each wait before a retry is this many times the one before. */
export const RETRY_GROWTH = 4;

export const HEARTBEAT_INTERVAL = 30 * SECOND;
/** An agent silent for this long is offline. */
export const SILENCE_LIMIT = 3 * HEARTBEAT_INTERVAL;
export const HELLO_LIMIT = 30 * SECOND;
/** A coordinator that is without its database for this long, which is longer than an election, sends its agents away. */
export const CUT_OFF_LIMIT = 15 * SECOND;
/** Idle agents that lose their link come back over this long for each agent of the fleet, in milliseconds. */
export const RECONNECT_SPREAD_PER_AGENT = 6;
export const MAX_RECONNECT_SPREAD = 5 * MINUTE;

/** How soon one coordinator notices what another did: a new job, a cancel, a revocation. */
export const SWEEP_INTERVAL = SECOND;

/** How long a backup stays in the queue for a slot after its agent was last seen able to start it. */
export const READINESS_LIFETIME = 60 * SECOND;
/** How long a slot waits for its backup to start. */
export const SLOT_CLAIM_LIMIT = 15 * SECOND;

/** A commit renews its lease by itself, so it needs a limit of its own. */
export const COMMIT_LIMIT = 2 * HOUR;
/** The same for one repository's turn of maintenance or verification. */
export const TURN_LIMIT = DAY;

/** Listings, searches and diffs that run or wait, on one coordinator. One customer may have half. */
export const MAX_BROWSING_REQUESTS = 64;
/** The same for downloads. */
export const MAX_DOWNLOADS = 16;
/** A download whose reader takes nothing for this long is cut, and frees its place. */
export const DOWNLOAD_STALL_LIMIT = 5 * MINUTE;

export const TOKEN_LIFETIME = 365 * DAY;
/** The wrong tokens that one address may send in a window. */
export const MAX_FAILED_ATTEMPTS = 20;
export const FAILED_ATTEMPTS_WINDOW = 60 * SECOND;

export const SIGN_IN_LINK_LIFETIME = 3 * DAY;
/** How long after using a link its holder may set a password without the current one. */
export const PASSWORD_RESET_WINDOW = HOUR;
export const SESSION_LIFETIME = 7 * DAY;
export const SESSION_IDLE_LIMIT = 12 * HOUR;
/** A session's use is written down at most this often. */
export const SESSION_TOUCH_INTERVAL = MINUTE;
/** Of one person. One more ends the one that has been idle longest. */
export const MAX_SESSIONS = 50;
/** The wrong passwords that may be tried in a window, on all coordinators together. */
export const MAX_GUESSES_FOR_ACCOUNT = 10;
export const MAX_GUESSES_BY_ADDRESS = 30;
export const GUESS_WINDOW = 15 * MINUTE;
export const KNOWN_BROWSER_LIFETIME = 365 * DAY;
export const MAX_HASHES_WAITING = 50;
/** How long someone may spend at the OpenID Connect provider. */
export const SSO_ATTEMPT_LIFETIME = 15 * MINUTE;

/** While our clock is further than this from the storage's, nothing is signed or deleted. */
export const CLOCK_TOLERANCE = 5 * MINUTE;

export const SAMPLE_LEASE = 2 * MINUTE;
/** A sample renews its lease by itself too. */
export const SAMPLE_LIMIT = 12 * HOUR;
export const SAMPLE_RETRY = 15 * MINUTE;

/** Locks are extended, and prune runs, once per step. */
export function lockStepDays(lockFloorDays: number): number {
  return Math.max(lockFloorDays, 1);
}

/** The share of the live data that a step may copy out of packs that are not mostly dead. */
export const REPACK_SHARE = 0.1;

export const ENROLLMENT_LIFETIME = DAY;
export const AGENT_CERTIFICATE_LIFETIME = 365 * DAY;
export const AUTHORITY_LIFETIME = 30 * 365 * DAY;
/** Certificates are dated back, for devices whose clock is behind. */
export const CERTIFICATE_BACKDATING = 365 * DAY;

/** The margins that an operator can set, in milliseconds. */
export interface Timing {
  schedulerTick: number;
  /** How long an attempt may go without progress. */
  lease: number;
  /** The wait before the first retry of an attempt that reported a failure. */
  firstRetry: number;
  /** The most that the lock floor can be set to, since a lock cannot be taken back. */
  longestLockFloor: number;
}
