import { setTimeout as sleep } from 'node:timers/promises';
import type { JobView } from '../../coordinator/api/routes/job-view.js';
import { SECOND } from '../../shared/clock.js';
import type { ApiPage } from '../harness/coordinator-api.js';
import { Chance } from './chance.js';
import type { Fleet } from './fleet.js';

const PACE = 1.5 * SECOND;

/** Keeps the fleet busy through the admin API, and remembers each success that it was told of. */
export class Operator {
  readonly successes = new Map<string, JobView>();

  constructor(private readonly fleet: Fleet) {}

  async work(seed: string, signal: AbortSignal) {
    const chance = new Chance(`${seed} operator`);
    const actions = [...Array<string>(7).fill('/run'), '/restore', '/prune', '/verify'];
    while (!signal.aborted) {
      const [device, action] = [chance.pick(this.fleet.devices), chance.pick(actions)];
      const body = action === '/restore' ? { snapshot: 'latest' } : undefined;
      void this.fleet.tryCall('POST', device.route(action), body);
      void this.fleet.tryCall<ApiPage<JobView>>('GET', '/api/jobs?limit=30').then((page) => this.note(page));
      await sleep(PACE);
    }
  }

  async allJobs() {
    const jobs: JobView[] = [];
    for (let cursor: string | null = ''; cursor !== null;) {
      const page: ApiPage<JobView> = await this.fleet.call(
        'GET',
        `/api/jobs?limit=1000${cursor && `&cursor=${cursor}`}`,
      );
      this.note(page);
      jobs.push(...page.items);
      cursor = page.next;
    }
    return jobs;
  }

  private note(page: ApiPage<JobView> | undefined) {
    for (const job of page?.items ?? [])
      if (job.state === 'succeeded' && !this.successes.has(job.id)) this.successes.set(job.id, job);
  }
}
