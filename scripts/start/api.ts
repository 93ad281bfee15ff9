import { ApiClient } from '../../coordinator/cli/client.js';
import { startErrors } from './errors.js';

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
export class AdminApi extends ApiClient {
  /** The item of this name in the list at `route`, made with `fields` if there is none. */
  async findOrCreate<Item extends { name: string }>(route: string, name: string, fields = {}): Promise<Item> {
    const found = (await this.list<Item>(route)).find((item) => item.name === name);
    return found ?? this.call<Item>('POST', route, { name, ...fields });
  }

  /** Starts a job, and gives it once it has succeeded. */
  async runJob(kind: string, route: string, body?: object): Promise<Job> {
    const job = await this.ended(await this.call<Job>('POST', route, body));
    if (job.state !== 'succeeded') throw startErrors.start_job_failed(kind, job.error ?? job.state);
    return job;
  }
}
