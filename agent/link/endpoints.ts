import { lookup } from 'node:dns/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { splitAddress } from '../../shared/address.js';
import { SECOND } from '../../shared/clock.js';
import { BkpError, isPermanent, messageOf } from '../../shared/coded-error.js';
import { proxyFor, type Proxy } from '../../shared/network/proxy.js';

/** How long one endpoint has to itself, before the next is tried beside it. */
const HEAD_START = 2 * SECOND;
/** One name that is slow to resolve must not hold up the others. */
const LOOKUP_WAIT = 2 * SECOND;

/** One place where a coordinator may answer. */
export interface Endpoint {
  /** `host:port`. The coordinator's certificate must hold for this host. */
  address: string;
  /** One of the host's IP addresses. Absent where it could not be resolved in time. */
  ip?: string;
  /** The way there, if it is not direct. It is then the proxy that resolves the host. */
  proxy?: Proxy;
}

export function sameEndpoint(one: Endpoint, other: Endpoint | undefined): boolean {
  return one.address === other?.address && one.ip === other.ip;
}

/** Resolves each name afresh. The order is random, which spreads a fleet over its coordinators. */
export async function endpointsOf(addresses: string[]): Promise<Endpoint[]> {
  const endpoints = await Promise.all(
    addresses.map(async (address): Promise<Endpoint[]> => {
      const { host, port } = splitAddress(address);
      const proxy = proxyFor('https', host, port);
      if (proxy) return [{ address, proxy }];
      const found = await Promise.race([
        lookup(host, { all: true }).catch(() => undefined),
        sleep(LOOKUP_WAIT, undefined, { ref: false }),
      ]);
      return found?.map(({ address: ip }) => ({ address, ip })) ?? [{ address }];
    }),
  );
  return endpoints
    .flat()
    .map((endpoint) => ({ endpoint, rank: Math.random() }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ endpoint }) => endpoint);
}

/**
 * Tries the endpoints in order, and does not wait for one that is silent. The signal of every try but the
 * winner's aborts. Each endpoint gets two tries, since a load balancer may pass the second to another coordinator.
 */
export function firstToAnswer<Answer>(
  endpoints: Endpoint[],
  ask: (endpoint: Endpoint, signal: AbortSignal) => Promise<Answer>,
  signal?: AbortSignal,
): Promise<Answer> {
  const waiting = [...endpoints, ...endpoints];
  const trying = new Set<AbortController>();
  const failures: unknown[] = [];
  let headStart: NodeJS.Timeout | undefined;

  return new Promise((resolve, reject) => {
    const finish = (): void => {
      waiting.length = 0;
      clearTimeout(headStart);
      signal?.removeEventListener('abort', giveUp);
      for (const loser of trying) loser.abort();
    };
    const giveUp = (): void => {
      finish();
      reject(signal?.aborted ? (signal.reason as Error) : summaryOf(failures));
    };
    const tryNext = (): void => {
      clearTimeout(headStart);
      const endpoint = waiting.shift();
      if (!endpoint) return trying.size === 0 ? giveUp() : undefined;
      const control = new AbortController();
      trying.add(control);
      headStart = setTimeout(tryNext, HEAD_START);
      ask(endpoint, control.signal).then(
        (answer) => {
          trying.delete(control);
          finish();
          resolve(answer);
        },
        (error: unknown) => {
          trying.delete(control);
          control.abort();
          failures.push(error);
          tryNext();
        },
      );
    };
    signal?.throwIfAborted();
    signal?.addEventListener('abort', giveUp);
    tryNext();
  });
}

/** A refusal says more than another endpoint's silence, so it gives the code. */
function summaryOf(failures: unknown[]): Error {
  const first = failures.find(isPermanent) ?? failures[0];
  const message = [...new Set(failures.map(messageOf))].sort().join('; ');
  return first instanceof BkpError ? new BkpError(first.code, message, first.permanent) : new Error(message);
}
