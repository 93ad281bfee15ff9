import { status, type ClientDuplexStream, type ServiceError } from '@grpc/grpc-js';
import { setTimeout as sleep } from 'node:timers/promises';
import { MINUTE, SECOND } from '../../shared/clock.js';
import { messageOf } from '../../shared/coded-error.js';
import {
  LinkServiceClient,
  type AgentMessage,
  type CoordinatorMessage,
  type Hello,
} from '../../shared/generated/bkp/v1/link.js';
import { retry } from '../../shared/retry.js';
import { agentErrors } from '../errors.js';
import type { Identity } from '../state/identity.js';
import { explainStatus } from './calls.js';
import type { Connection } from './channel.js';
import { connect } from './coordinators.js';
import type { Endpoint } from './endpoints.js';

const WELCOME_WAIT = 30 * SECOND;
/** A stream that lasted this long was healthy, so the waits start afresh after it. */
const HEALTHY_AFTER = MINUTE;
const PING_INTERVAL = 20 * SECOND;
/** Where a Welcome names none. */
const USUAL_SPREAD = 10 * SECOND;

export interface LinkListener {
  /** Asked at each dial, since the certificate may have been renewed. */
  identity(): Identity;
  hello(): Omit<Hello, 'reconnecting'>;
  /** Whether a lease depends on the link. */
  isBusy(): boolean;
  onMessage(message: NonNullable<CoordinatorMessage['body']>, address: string): void;
  onDown(reason: string): void;
}

/** The one stream to a coordinator, dialled again whenever it ends. */
export class Link {
  private welcomed?: ClientDuplexStream<AgentMessage, CoordinatorMessage>;
  /** Of the last Welcome. A coordinator's whole fleet loses the link in the same instant, and must not return in one. */
  private spread: number | undefined;
  private lastEndpoint: Endpoint | undefined;

  constructor(private readonly listener: LinkListener) {}

  get connected(): boolean {
    return this.welcomed !== undefined;
  }

  /** Drops the message while the link is down. What matters is sent again after each Welcome. */
  send(body: AgentMessage['body']): void {
    this.welcomed?.write({ body });
  }

  /** Runs until `signal` aborts. Throws if the coordinator disowns this agent. */
  async run(signal: AbortSignal): Promise<void> {
    try {
      for (;;) await retry(() => this.stayConnected(signal), { patience: Infinity, signal });
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  private async stayConnected(signal: AbortSignal): Promise<void> {
    if (this.spread && !this.listener.isBusy())
      await sleep(Math.random() * this.spread, undefined, { signal });
    const dialling = { signal, pingInterval: PING_INTERVAL, shunned: this.lastEndpoint };
    const connection = await connect(this.listener.identity(), dialling).catch((error: unknown) => {
      signal.throwIfAborted();
      this.listener.onDown(messageOf(error));
      throw agentErrors.link_down(messageOf(error));
    });
    this.lastEndpoint = connection.endpoint;
    const began = performance.now();
    const failure = await this.converse(connection, signal).finally(() => connection.close());
    signal.throwIfAborted();
    if (failure?.code === status.UNAUTHENTICATED) throw agentErrors.agent_refused(failure.details);

    const reason = failure
      ? explainStatus(connection.endpoint.address, failure).message
      : 'The coordinator hung up.';
    this.listener.onDown(reason);
    if (performance.now() - began < HEALTHY_AFTER) throw agentErrors.link_down(reason);
  }

  /** One stream, from Hello to its end. Gives the error that ended it, if one did. */
  private async converse(connection: Connection, signal: AbortSignal): Promise<ServiceError | undefined> {
    if (signal.aborted || connection.closed) return undefined;
    const hello = { ...this.listener.hello(), reconnecting: this.spread !== undefined };
    const stream = connection.client(LinkServiceClient).connect();
    const hangUp = (): void => stream.cancel();
    const unwelcome = setTimeout(hangUp, WELCOME_WAIT);
    signal.addEventListener('abort', hangUp);

    let failure: ServiceError | undefined;
    let over = false;
    stream.on('error', (error: ServiceError) => (failure ??= error));
    stream.on('data', ({ body }: CoordinatorMessage) => {
      if (over || !body) return;
      if (body.$case === 'welcome') {
        clearTimeout(unwelcome);
        this.welcomed = stream;
        this.spread = body.welcome.reconnectSpreadMs || USUAL_SPREAD;
      }
      this.listener.onMessage(body, connection.endpoint.address);
    });
    stream.write({ body: { $case: 'hello', hello } });
    await new Promise((resolve) => stream.on('status', resolve));

    over = true;
    this.welcomed = undefined;
    clearTimeout(unwelcome);
    signal.removeEventListener('abort', hangUp);
    return failure;
  }
}
