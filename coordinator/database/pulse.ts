import { SECOND } from '../../shared/clock.js';
import type { Collections } from './collections.js';

const ANSWER_TIME = 3 * SECOND;

export async function pingDatabase(db: Collections): Promise<void> {
  // The driver ignores its own option `timeoutMS`.
  await db.singletons.findOne({ _id: 'schema_version' }, { signal: AbortSignal.timeout(ANSWER_TIME) });
}

/** Whether this coordinator can reach the database. One that cannot is of no use to an agent. */
export class Pulse {
  private failingSince: number | undefined;

  constructor(private readonly db: Collections) {}

  /** To be repeated. Gives for how long the database has not answered, in milliseconds. */
  async take(): Promise<number> {
    const began = performance.now();
    try {
      await pingDatabase(this.db);
      this.failingSince = undefined;
      return 0;
    } catch {
      // A process that was itself stopped for a while has not been cut off for that long.
      this.failingSince ??= Math.max(began, performance.now() - ANSWER_TIME);
      return performance.now() - this.failingSince;
    }
  }

  /** As of the last one that was taken. */
  get isAlive(): boolean {
    return this.failingSince === undefined;
  }
}
