import { TokenBucket } from 'limiter';
import { KIB, MIB } from '../sizes.js';

const SLICES_A_SECOND = 20;
/** Each slice costs a write. Slow links get small packs, so they are still seen to move every few seconds. */
const SLICES_OF_A_BODY = 16;
const SMALL_SLICE = 64 * KIB;
const LARGEST_SLICE = MIB;

/** One direction of a link. It counts the bytes of all transfers, and holds them to one limit together. */
export class Lane {
  moved = 0;
  readonly sliceBytes: number;
  private readonly bucket: TokenBucket | undefined;

  constructor(
    /** In bytes a second, or Infinity. */
    readonly limit: number,
    private readonly onMoved?: () => void,
  ) {
    this.sliceBytes = Math.min(Math.ceil(limit / SLICES_A_SECOND), LARGEST_SLICE);
    // Room for two slices' time, so that a late timer costs no speed.
    const bucketSize = 2 * Math.ceil(limit / SLICES_A_SECOND);
    if (limit < Infinity)
      this.bucket = new TokenBucket({ bucketSize, tokensPerInterval: limit, interval: 'second' });
  }

  /** `data` in slices, each when the limit lets it pass. */
  async *slices(data: Uint8Array): AsyncGenerator<Uint8Array> {
    const { bucket } = this;
    const sliceBytes = Math.min(
      this.sliceBytes,
      Math.max(SMALL_SLICE, Math.ceil(data.length / SLICES_OF_A_BODY)),
    );
    for (let start = 0; start < data.length; start += sliceBytes) {
      const slice = data.subarray(start, start + sliceBytes);
      if (bucket) await bucket.removeTokens(slice.length);
      this.moved += slice.length;
      this.onMoved?.();
      yield slice;
    }
  }
}
