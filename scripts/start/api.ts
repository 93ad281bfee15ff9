import { setTimeout as sleep } from 'node:timers/promises';
import { startErrors } from './errors.js';

export const POLL_INTERVAL = 200;

export interface Job {
  id: string;
  state: string;
  error: string | null;
  warnings: string[];
  files: number | null;
  bytes_total: number | null;
  bytes_stored: number | null;
  snapshots: { id: string; source: string }[];
  restored_to: string | null;
}

/** The little of the admin API that `npm start` uses. */
export class AdminApi {
  constructor(
    readonly url: string,
    private readonly token: string,
  ) {}

  async call<Body>(method: string, route: string, body?: object): Promise<Body> {
    const response = await fetch(this.url + route, {
      method,
      headers: { authorization: `Bearer ${this.token}`, ...(body && { 'content-type': 'application/json' }) },
      body: body && JSON.stringify(body),
    });
    const answer = (await response.json()) as Body & { error?: { message: string } };
    if (response.ok) return answer;
    throw startErrors.start_request_failed(
      `${method} ${route}`,
      answer.error?.message ?? response.statusText,
    );
  }

  /** The item of this name in the list at `route`, made with `fields` if there is none. */
  async findOrCreate<Item extends { name: string }>(route: string, name: string, fields = {}): Promise<Item> {
    const query = route.includes('?') ? `${route}&` : `${route}?`;
    let cursor: string | null = '';
    while (cursor !== null) {
      const page: { items: Item[]; next: string | null } = await this.call(
        'GET',
        cursor ? `${query}cursor=${encodeURIComponent(cursor)}` : route,
      );
      const found = page.items.find((item) => item.name === name);
      if (found) return found;
      cursor = page.next;
    }
    return this.call<Item>('POST', route, { name, ...fields });
  }

  /** Starts a job, and gives it once it has succeeded. */
  async runJob(kind: string, route: string, body?: object): Promise<Job> {
    let job = await this.call<Job>('POST', route, body);
    while (job.state === 'pending' || job.state === 'running') {
      await sleep(POLL_INTERVAL);
      job = await this.call<Job>('GET', `/api/jobs/${job.id}`);
    }
    if (job.state !== 'succeeded') throw startErrors.start_job_failed(kind, job.error ?? job.state);
    return job;
  }
}
