import { status, type ClientDuplexStream, type ServiceError } from '@grpc/grpc-js';
import { setTimeout as sleep } from 'node:timers/promises';
import { MINUTE, SECOND } from '../../shared/clock.js';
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
import { dial } from './channel.js';

const WELCOME_WAIT = 30 * SECOND;
/** A stream that lasted this long was healthy, so the waits start afresh after it. */
const HEALTHY_AFTER = MINUTE;
/** When a coordinator restarts, its whole fleet loses the link in the same instant. */
const RECONNECT_SPREAD = 10 * SECOND;

export interface LinkListener {
  /** Asked at each dial, since the certificate may have been renewed. */
  identity(): Identity;
  hello(): Hello;
  onMessage(message: NonNullable<CoordinatorMessage['body']>): void;
  onDown(reason: string): void;
}

/** The one stream to the coordinator, dialled again whenever it ends. */
export class Link {
  private welcomed?: ClientDuplexStream<AgentMessage, CoordinatorMessage>;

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
      for (;;) {
        await retry(() => this.stayConnected(signal), { patience: Infinity, signal });
        await sleep(Math.random() * RECONNECT_SPREAD, undefined, { signal });
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  private async stayConnected(signal: AbortSignal): Promise<void> {
    const identity = this.listener.identity();
    const began = performance.now();
    const failure = await this.converse(identity, signal);
    signal.throwIfAborted();
    if (failure?.code === status.UNAUTHENTICATED) throw agentErrors.agent_refused(failure.details);

    const reason = failure
      ? explainStatus(identity.coordinator, failure).message
      : 'The coordinator hung up.';
    this.listener.onDown(reason);
    if (performance.now() - began < HEALTHY_AFTER) throw agentErrors.link_down(reason);
  }

  /** One stream, from Hello to its end. Gives the error that ended it, if one did. */
  private async converse(identity: Identity, signal: AbortSignal): Promise<ServiceError | undefined> {
    const hello = this.listener.hello();
    const client = dial(LinkServiceClient, identity);
    const stream = client.connect();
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
      }
      this.listener.onMessage(body);
    });
    stream.write({ body: { $case: 'hello', hello } });
    await new Promise((resolve) => stream.on('status', resolve));

    over = true;
    this.welcomed = undefined;
    clearTimeout(unwelcome);
    signal.removeEventListener('abort', hangUp);
    client.close();
    return failure;
  }
}
