import { HeadBucketCommand, S3ServiceException } from '@aws-sdk/client-s3';
import { MINUTE, SECOND, type Clock } from '../../shared/clock.js';
import { retry } from '../../shared/retry.js';
import { storageErrors } from '../../shared/storage/errors.js';
import { PATIENCE } from '../../shared/storage/retrying.js';
import { explaining, type Bucket } from '../../shared/storage/s3-client.js';
import { CLOCK_TOLERANCE } from '../margins.js';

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

  private ask(): Promise<Reading> {
    let date = '';
    const command = new HeadBucketCommand({ Bucket: this.bucket.name });
    command.middlewareStack.add(
      (next) => async (args) => {
        const answer = await next(args);
        date = (answer.response as { headers: Record<string, string | undefined> }).headers.date ?? '';
        return answer;
      },
      { step: 'deserialize', priority: 'low' },
    );
    return explaining(this.bucket, '', async () => {
      // A refusal has a date too, and a wrong clock is one reason for it.
      await this.bucket.client.send(command).catch((error: unknown) => {
        if (!(error instanceof S3ServiceException)) throw error;
      });
      const time = Date.parse(date);
      if (Number.isNaN(time)) throw new Error('its answers carry no date');
      return { time, takenAt: performance.now() };
    });
  }
}
