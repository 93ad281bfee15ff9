import type { Http2Stream } from 'node:http2';
import {
  ServerInterceptingCall,
  type Metadata,
  type ServerInterceptingCallInterface,
  type ServerInterceptor,
  type ServerListener,
} from '@grpc/grpc-js';
import { MINUTE, SECOND } from '../../shared/clock.js';
import { EnrollmentServiceService } from '../../shared/generated/bkp/v1/enrollment.js';
import { LinkServiceService } from '../../shared/generated/bkp/v1/link.js';
import { RepositoryServiceService, type SignReadsRequest } from '../../shared/generated/bkp/v1/repository.js';
import type { Logger } from '../../shared/log.js';
import { MAX_KEYS_PER_SIGNING, MAX_REQUEST_BYTES } from '../../shared/protocol.js';
import { KIB } from '../../shared/sizes.js';
import { errors } from '../errors.js';
import { MAX_CALLS, MAX_STREAMS, type Caller } from './caller.js';
import { statusFor } from './calls.js';
import type { Received } from './decoding.js';
import type { Door } from './door.js';
import type { Pace } from './pace.js';

/** A call or a message costs 1, and 1 more for each of these that it is long. */
const BYTES_PER_COST = 4 * KIB;
/** Where there is much more to do than to read the request. */
const EXTRA_COSTS: Record<string, ((request: never) => number) | undefined> = {
  [EnrollmentServiceService.renew.path]: () => 100,
  [RepositoryServiceService.commit.path]: () => 10,
  [RepositoryServiceService.list.path]: () => 5,
  [RepositoryServiceService.signReads.path]: ({ keys }: SignReadsRequest) =>
    Math.min(Math.max(keys.length - 1, 0), MAX_KEYS_PER_SIGNING),
};

const REQUEST_TIME = MINUTE;
/** grpc-js keeps an object for each piece in which a message arrives, though it be of one byte. */
const MAX_PIECES = 8192;
/** For the status to leave. */
const CLOSING_TIME = SECOND;

type Method = Parameters<ServerInterceptor>[0];

/** Two things that grpc-js has no setting for. test/coordinator/hostile-agent.test.ts fails if they move. */
type Call = ServerInterceptingCallInterface & { stream: Http2Stream; incomingEncoding: string };

/** Holds every call to its caller's limits. What is too fast waits, and what is too much is refused. */
export function guard(door: Door, log: Logger): ServerInterceptor {
  return (method, call) =>
    new ServerInterceptingCall(call, {
      start(next) {
        const caller = door.callerAt(call.getConnectionInfo());
        if (caller) next(new GuardedCall(method, call as Call, caller, log).listener());
        else call.sendStatus(statusFor(errors.link_silent(), log));
      },
    });
}

class GuardedCall {
  private readonly isLink: boolean;
  private readonly pace: Pace;
  private counted = false;
  private ended = false;
  private bytes = 0;
  private pieces = 0;
  private waiting: NodeJS.Timeout | undefined;
  private endTurn: (() => void) | undefined;

  constructor(
    private readonly method: Method,
    private readonly call: Call,
    private readonly caller: Caller,
    private readonly log: Logger,
  ) {
    this.isLink = method.path === LinkServiceService.connect.path;
    this.pace = this.isLink ? caller.linkPace : caller.callPace;
  }

  listener(): ServerListener {
    return {
      onReceiveMetadata: (metadata: Metadata, next) => this.begin(() => next(metadata)),
      onReceiveMessage: (received: Received, next) => this.receive(received, next),
      onReceiveHalfClose: (next) => {
        this.endTurn?.();
        next();
      },
      // grpc-js calls this however a call ends.
      onCancel: () => this.end(),
    };
  }

  private begin(read: () => void): void {
    const { call, caller, method } = this;
    // A few kilobytes could hold dozens of messages of the largest size, all inflated at once.
    if (call.incomingEncoding !== 'identity')
      return this.refuse(errors.invalid_request('messages must not be compressed'));
    // One address may be a whole fleet that is enrolling. Strangers are bounded by their connections instead.
    const { isAgent } = caller;
    if (isAgent && !caller.hasRoomForCall) return this.refuse(errors.too_many_calls(MAX_CALLS, 'calls'));
    if (isAgent && method.responseStream && caller.open.streams >= MAX_STREAMS)
      return this.refuse(errors.too_many_calls(MAX_STREAMS, 'streams'));

    this.counted = true;
    this.count(1);
    call.stream.on('data', () => {
      if (++this.pieces === MAX_PIECES)
        this.refuse(errors.invalid_request('a message came in too many pieces'));
    });
    if (method.requestStream || !isAgent) this.after(1, read);
    else this.after(1, () => void caller.readInTurn(() => this.takeTurn(read)));
  }

  /** Lasts until the whole request is here. */
  private async takeTurn(read: () => void): Promise<void> {
    if (this.ended) return;
    const late = setTimeout(() => this.refuse(errors.link_silent()), REQUEST_TIME);
    await new Promise<void>((resolve) => {
      this.endTurn = resolve;
      read();
    });
    clearTimeout(late);
  }

  private receive(received: Received, deliver: (message: unknown) => void): void {
    const { path, requestStream } = this.method;
    const sizeCost = received.bytes / BYTES_PER_COST;
    this.pieces = 0;
    // So that there is an end to empty messages too.
    this.bytes += Math.max(received.bytes, KIB);
    if (!this.isLink && this.bytes > MAX_REQUEST_BYTES) {
      this.pace.take(sizeCost);
      return this.refuse(errors.invalid_request(`a request may take ${MAX_REQUEST_BYTES} bytes`));
    }
    if ('refusal' in received) {
      this.pace.take(sizeCost);
      return this.refuse(received.refusal);
    }
    const extra = requestStream ? 1 : (EXTRA_COSTS[path]?.(received.message as never) ?? 0);
    this.after(sizeCost + extra, () => deliver(received.message));
  }

  private after(cost: number, go: () => void): void {
    if (this.ended) return;
    const wait = this.pace.take(cost);
    if (wait === 0) return go();
    this.report('It is being slowed down.');
    this.waiting = setTimeout(go, wait);
  }

  private refuse(error: Error): void {
    this.report(error.message);
    this.call.stream.pause();
    this.call.sendStatus(statusFor(error, this.log));
    // The status may never leave, if the caller does not read.
    this.end();
  }

  private report(reason: string): void {
    const { caller } = this;
    if (!caller.reported) this.log.warn({ caller: caller.name, reason }, 'A caller has met a limit');
    caller.reported = true;
  }

  private count(change: 1 | -1): void {
    this.caller.open.calls += change;
    if (this.method.responseStream) this.caller.open.streams += change;
  }

  private end(): void {
    if (this.ended) return;
    this.ended = true;
    clearTimeout(this.waiting);
    this.endTurn?.();
    if (this.counted) this.count(-1);
    // Half a message stays in memory for as long as the caller keeps its side open.
    const { stream } = this.call;
    if (!stream.readableEnded && !stream.destroyed) setTimeout(() => stream.destroy(), CLOSING_TIME).unref();
  }
}
