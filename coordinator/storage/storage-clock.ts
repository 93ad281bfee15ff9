import { HeadBucketCommand } from '@aws-sdk/client-s3';
import { MINUTE, SECOND, type Clock } from '../../shared/clock.js';
import { retry } from '../../shared/retry.js';
import { storageErrors } from '../../shared/storage/errors.js';
import { PATIENCE } from '../../shared/storage/retrying.js';
import type { Bucket } from '../../shared/storage/s3-client.js';
import type { Storage } from '../../shared/storage/storage.js';
import { altered } from '../../shared/storage/views.js';
import { CLOCK_TOLERANCE } from '../margins.js';
import { exchange } from './exchange.js';

const READING_KEPT = 5 * MINUTE;
/** While the clocks disagree the server is asked more often, but not for every request of a whole fleet. */
const BAD_READING_KEPT = 2 * SECOND;

interface Reading {
  time: number;
  /** By the monotonic clock, which a change of ours does not move. */
  takenAt: number;
}

/** The bucket's time, from the `Date` of its answers. Between readings it is counted on, so a jump of ours shows at once. */
export class StorageClock {
  private last: Reading | undefined;
  private asking: Promise<Reading> | undefined;

  constructor(
    private readonly bucket: Bucket,
    private readonly ours: Clock,
  ) {}

  async now(maxAge = READING_KEPT): Promise<Date> {
    if (!this.last || performance.now() - this.last.takenAt > maxAge) {
      this.asking ??= retry(() => this.ask(), PATIENCE).finally(() => (this.asking = undefined));
      this.last = await this.asking;
    }
    return new Date(this.last.time + performance.now() - this.last.takenAt);
  }

  async confirm(): Promise<void> {
    const isClose = (theirs: Date): boolean =>
      Math.abs(theirs.getTime() - this.ours.now().getTime()) <= CLOCK_TOLERANCE;
    if (isClose(await this.now())) return;
    const theirs = await this.now(BAD_READING_KEPT);
    if (!isClose(theirs)) throw storageErrors.clocks_differ(this.ours.now(), theirs);
  }

  /** `storage`, which sets no lock and deletes nothing while the clocks differ. */
  guard(storage: Storage): Storage {
    return altered(storage, {
      create: async (key, data, options) => {
        if (options?.lockedUntil) await this.confirm();
        await storage.create(key, data, options);
      },
      extendLock: (key, until) => this.confirm().then(() => storage.extendLock(key, until)),
      remove: (key) => this.confirm().then(() => storage.remove(key)),
    });
  }

  private async ask(): Promise<Reading> {
    // A refusal has a date too, and a wrong clock is one reason for it.
    const { headers } = await exchange(this.bucket, new HeadBucketCommand({ Bucket: this.bucket.name }));
    const time = Date.parse(headers.date ?? '');
    if (Number.isNaN(time))
      throw storageErrors.storage_unavailable(this.bucket.location, 'its answers carry no date');
    return { time, takenAt: performance.now() };
  }
}
