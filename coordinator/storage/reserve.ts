import { SECOND } from '../../shared/clock.js';
import { GIB } from '../../shared/sizes.js';
import type { FreeSpaceGauge } from '../capacity/free-space.js';
import { errors } from '../errors.js';

/** By default the reserve is this share of the storage, up to a limit. */
const DEFAULT_SHARE = 0.05;
const DEFAULT_LIMIT = 5 * GIB;
const READING_KEPT = 10 * SECOND;

/** Keeps packs out of the last free space, which commits and prunes need. Locked data cannot be deleted to make room. */
export class Reserve {
  /** What may still be signed. Unlimited where the storage does not give its free space. */
  private room = -1;
  private readAt = 0;
  private mostFree = 0;
  private reading: Promise<void> | undefined;

  constructor(
    private readonly freeSpace: FreeSpaceGauge,
    /** What backups occupied at the newest sample. */
    private readonly occupied: () => Promise<number>,
    private readonly givenBytes: number | undefined,
  ) {}

  async claim(bytes: number): Promise<void> {
    // Only a fresh reading refuses, and only a pack that may not fit waits for one.
    if (bytes > this.room) await this.read();
    else if (performance.now() - this.readAt > READING_KEPT) this.read().catch(() => undefined);
    if (bytes > this.room) throw errors.reserve_reached();
    this.room -= bytes;
  }

  /** Whether this much would fit. It claims nothing. */
  async hasRoomFor(bytes: number): Promise<boolean> {
    if (bytes > this.room) await this.read();
    return bytes <= this.room;
  }

  private read(): Promise<void> {
    return (this.reading ??= this.measure().finally(() => (this.reading = undefined)));
  }

  private async measure(): Promise<void> {
    const [{ bytes: free }, occupied] = await Promise.all([this.freeSpace(), this.occupied()]);
    this.readAt = performance.now();
    this.mostFree = Math.max(this.mostFree, free ?? 0);
    const size = Math.max(this.mostFree, (free ?? 0) + occupied);
    this.room = (free ?? Infinity) - (this.givenBytes ?? Math.min(DEFAULT_LIMIT, size * DEFAULT_SHARE));
  }
}
