import { SECOND } from '../../shared/clock.js';
import { hasCode } from '../../shared/coded-error.js';
import { EnrollmentServiceClient } from '../../shared/generated/bkp/v1/enrollment.js';
import type { Identity } from '../state/identity.js';
import { call } from './calls.js';
import { Connection, type Keys } from './channel.js';
import { endpointsOf, firstToAnswer, sameEndpoint, type Endpoint } from './endpoints.js';

const CONNECT_TIME = 20 * SECOND;
const PING_INTERVAL = 5 * SECOND;

/** The coordinator is out of action, and the call is worth repeating at once on another. */
const OUT_OF_ACTION = ['coordinator_unreachable', 'database_unavailable'];
/** The trouble may be that coordinator's alone, so later calls try another. */
const AILING = ['internal', 'storage_unavailable', 'clocks_differ'];

export type Caller = Keys & Pick<Identity, 'coordinator' | 'addresses' | 'former_addresses'>;

export interface Dialling {
  signal: AbortSignal;
  pingInterval: number;
  /** It has just failed us, so it is tried last. */
  shunned: Endpoint | undefined;
}

/** A connection to any coordinator that can serve. Close it when done. */
export async function connect(
  caller: Caller,
  { signal, pingInterval, shunned }: Dialling,
): Promise<Connection> {
  const { coordinator, addresses = [], former_addresses = [] } = caller;
  // A mistake in the list must not cut a device off for good, so the addresses that it knew before come after it.
  const lastResorts = [...new Set([coordinator, ...former_addresses])].filter(
    (each) => !addresses.includes(each),
  );
  const rank = (endpoint: Endpoint): number => Number(sameEndpoint(endpoint, shunned));
  const groups = await Promise.all([addresses, lastResorts].map(endpointsOf));
  const endpoints = groups.flatMap((group) => group.sort((a, b) => rank(a) - rank(b)));

  const probe = async (endpoint: Endpoint, beaten: AbortSignal): Promise<Connection> => {
    const connection = new Connection(endpoint, caller, pingInterval);
    beaten.addEventListener('abort', () => connection.close());
    const client = connection.client(EnrollmentServiceClient);
    await call(client.probe.bind(client), {}, { address: endpoint.address, timeout: CONNECT_TIME }).catch(
      (error: unknown) => {
        if (!hasCode(error, 'unimplemented')) throw connection.proxyFailure ?? error;
      },
    );
    connection.closeWhenLost();
    return connection;
  };
  return firstToAnswer(endpoints, probe, signal);
}

/** Makes calls on one coordinator, and moves to another when that one fails. Close it when done. */
export class Coordinators {
  private readonly closing = new AbortController();
  /** The open connections, with the number of calls on each. Only `current` takes new ones. */
  private readonly calls = new Map<Connection, number>();
  private current: Connection | undefined;
  private connecting: Promise<void> | undefined;
  private shunned: Endpoint | undefined;

  constructor(
    private readonly caller: Caller,
    private readonly signal?: AbortSignal,
  ) {}

  /** `work` may be run twice. */
  async use<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
    for (let isRepeat = false; ; isRepeat = true) {
      while (!this.current || this.current.closed) {
        await (this.connecting ??= this.reconnect().finally(() => (this.connecting = undefined)));
      }
      const connection = this.current;
      this.count(connection, 1);
      try {
        return await work(connection);
      } catch (error) {
        if (hasCode(error, ...OUT_OF_ACTION, ...AILING) && connection === this.current) {
          this.current = undefined;
          this.shunned = connection.endpoint;
        }
        if (isRepeat || !hasCode(error, ...OUT_OF_ACTION)) throw error;
      } finally {
        this.count(connection, -1);
      }
    }
  }

  close(): void {
    this.closing.abort();
    for (const connection of this.calls.keys()) connection.close();
  }

  private async reconnect(): Promise<void> {
    const signal = AbortSignal.any([this.closing.signal, ...(this.signal ? [this.signal] : [])]);
    this.current = await connect(this.caller, { signal, pingInterval: PING_INTERVAL, shunned: this.shunned });
    this.count(this.current, 0);
    if (this.closing.signal.aborted) this.current.close();
  }

  private count(connection: Connection, change: number): void {
    const calls = (this.calls.get(connection) ?? 0) + change;
    this.calls.set(connection, calls);
    if (calls > 0 || connection === this.current) return;
    this.calls.delete(connection);
    connection.close();
  }
}
