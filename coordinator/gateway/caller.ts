import type { Socket } from 'node:net';
import pLimit, { type LimitFunction } from 'p-limit';
import { Pace, type Rate } from './pace.js';

/** An agent has one for its link, and one for each job or command. */
export const MAX_CONNECTIONS = 32;
/** A job keeps up to 48 reads on their way. */
export const MAX_CALLS = 256;
/** Of those, the links and listings, which last as long as the caller likes. */
export const MAX_STREAMS = 16;
/** Each may hold a message of the largest size in memory. */
const REQUESTS_READ_AT_ONCE = 8;

const CALL_RATE: Rate = { perSecond: 500, burst: 5000 };
/** The burst has room for a full outbox. */
const LINK_RATE: Rate = { perSecond: 100, burst: 2000 };

/** What one agent, or the strangers at one address, are using of this coordinator. */
export class Caller {
  /** Oldest first. */
  readonly connections = new Set<Socket>();
  readonly open = { calls: 0, streams: 0 };
  /** Apart, so that a busy job never delays a heartbeat. */
  readonly callPace = new Pace(CALL_RATE);
  readonly linkPace = new Pace(LINK_RATE);
  /** So that a flood leaves one line in the log. */
  reported = false;
  private reading: LimitFunction | undefined;

  constructor(
    readonly name: string,
    readonly isAgent: boolean,
  ) {}

  /** A call that is cancelled keeps its place in the queue, and its memory, until its turn comes. */
  get hasRoomForCall(): boolean {
    return Math.max(this.open.calls, this.reading?.pendingCount ?? 0) < MAX_CALLS;
  }

  /** Most agents only keep a link for hours on end, and never need this. */
  get readInTurn(): LimitFunction {
    return (this.reading ??= pLimit(REQUESTS_READ_AT_ONCE));
  }
}
