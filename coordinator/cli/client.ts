import { setTimeout as sleep } from 'node:timers/promises';
import { BkpError, messageOf } from '../../shared/coded-error.js';
import { cliErrors } from './errors.js';

export const POLL_INTERVAL = 200;

export type Query = Record<string, string | boolean | undefined>;

export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]): [string, string][] =>
    value === undefined ? [] : [[name, `${value}`]],
  );
  return given.length === 0
    ? path
    : `${path}${path.includes('?') ? '&' : '?'}${new URLSearchParams(given).toString()}`;
}

/** A client of the admin API. A refusal is thrown with the coordinator's own code and message. */
export class ApiClient {
  constructor(
    readonly url: string,
    private readonly token: string,
  ) {}

  async send(method: string, route: string, body?: Blob): Promise<Response> {
    const headers = { authorization: `Bearer ${this.token}` };
    const response = await fetch(this.url + route, { method, headers, body, redirect: 'manual' }).catch(
      (error: Error) => {
        throw cliErrors.coordinator_unreachable(this.url, messageOf(error.cause ?? error));
      },
    );
    if (response.ok) return response;
    if (response.status === 401) throw cliErrors.unauthorized(this.url);
    const { error } = await this.read<{ error?: { code?: string; message: string } }>(response);
    throw error?.code
      ? new BkpError(error.code, error.message)
      : cliErrors.answer_unreadable(this.url, response.status);
  }

  /** A body that is not a `Blob` is sent as JSON. */
  async call<Body>(method: string, route: string, body?: object): Promise<Body> {
    const content =
      body instanceof Blob ? body : body && new Blob([JSON.stringify(body)], { type: 'application/json' });
    const response = await this.send(method, route, content);
    return response.status === 204 ? (undefined as Body) : this.read(response);
  }

  /** A list's items, over as many pages as it takes to give `most`. */
  async list<Item>(route: string, most = Infinity): Promise<Item[]> {
    const items: Item[] = [];
    let cursor: string | undefined;
    do {
      const limit = String(Math.min(1000, most - items.length));
      const page = await this.call<{ items: Item[]; next: string | null }>(
        'GET',
        withQuery(route, { limit, cursor }),
      );
      items.push(...page.items);
      cursor = page.next ?? undefined;
    } while (cursor !== undefined && items.length < most);
    return items;
  }

  /** The job, once it has ended in any way. */
  async ended<Job extends { id: string; state: string }>(job: Job): Promise<Job> {
    while (job.state === 'pending' || job.state === 'running') {
      await sleep(POLL_INTERVAL);
      job = await this.call<Job>('GET', `/api/jobs/${job.id}`);
    }
    return job;
  }

  private read<Body>(response: Response): Promise<Body> {
    return response.json().catch(() => {
      throw cliErrors.answer_unreadable(this.url, response.status);
    }) as Promise<Body>;
  }
}
