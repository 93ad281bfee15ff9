import { join } from 'node:path';
import { z } from 'zod';
import { JobResult, type Lease } from '../../shared/generated/bkp/v1/job.js';
import type { Logger } from '../../shared/log.js';
import { StateFile } from '../../shared/state-file.js';
import { sameLease } from '../jobs/lease.js';
import { ifPossible } from './dispensable.js';

/** Results are kept in their wire form, which the protocol already keeps compatible. */
const outboxSchema = z.object({ version: z.literal(1), results: z.array(z.base64()) });

export function outboxFile(folder: string): StateFile<z.infer<typeof outboxSchema>> {
  return new StateFile(join(folder, 'outbox.json'), outboxSchema);
}

/** Results that the coordinator has not acknowledged. Losing one costs a repeat of its job. */
export class Outbox {
  private waiting: JobResult[];

  constructor(
    private readonly folder: string,
    private readonly log: Logger,
  ) {
    const decode = (text: string): JobResult => JobResult.decode(Buffer.from(text, 'base64'));
    this.waiting = ifPossible(log, () => outboxFile(folder).read()?.results.map(decode)) ?? [];
  }

  get results(): readonly JobResult[] {
    return this.waiting;
  }

  add(result: JobResult): void {
    this.keep([...this.waiting, result]);
  }

  acknowledge(lease: Lease | undefined): void {
    this.keep(this.waiting.filter((result) => !sameLease(result.lease, lease)));
  }

  private keep(waiting: JobResult[]): void {
    this.waiting = waiting;
    const results = waiting.map((result) =>
      Buffer.from(JobResult.encode(result).finish()).toString('base64'),
    );
    ifPossible(this.log, () => outboxFile(this.folder).write({ version: 1, results }));
  }
}
