import { createHash } from 'node:crypto';
import type { FileHandle } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { MIB } from '../../../sdk/index.js';

const MEMBER_BYTES = MIB;
/** Enough to keep every core busy while the next member is filled. It also bounds the memory. */
const IN_FLIGHT = 2 * availableParallelism() + 2;
/** With room for a whole member's output, zlib needs one trip to the thread pool. */
const ONE_TRIP = { chunkSize: MEMBER_BYTES + MEMBER_BYTES / 16 };
/** In Node's zlib this is about as small as gzip's default, in two thirds of the time of level 6. */
const LEVEL = 5;

const compress = promisify(gzip);
const decompress = promisify(gunzip);

/** A task that is awaited only later must not count as an unhandled rejection meanwhile. */
function later<T>(task: Promise<T>): Promise<T> {
  task.catch(() => undefined);
  return task;
}

/** A gzip file whose members are compressed on all cores. Any gzip reads such members as one stream. */
export class GzipFile {
  storedBytes = 0;
  private filling = Buffer.allocUnsafe(MEMBER_BYTES);
  private filled = 0;
  /** Fresh memory for each member costs page faults and collections. */
  private readonly spare: Buffer<ArrayBuffer>[] = [];
  private readonly writes: Promise<void>[] = [];
  private readonly memberSizes: number[] = [];
  private readonly digest = createHash('sha256');

  constructor(private readonly file: FileHandle) {}

  /** The bytes are copied, so the caller may reuse them. */
  async write(bytes: Buffer): Promise<void> {
    for (let done = 0; done < bytes.length;) {
      const copied = bytes.copy(this.filling, this.filled, done);
      done += copied;
      this.filled += copied;
      if (this.filled === MEMBER_BYTES) await this.closeMember();
    }
  }

  /** Once this returns, everything is on the disk. */
  async finish(): Promise<void> {
    if (this.filled > 0) await this.closeMember();
    await this.writes.at(-1);
    await this.file.sync();
  }

  /** Throws unless `stored` holds exactly what was written, and each member inflates to its checksum. */
  async verify(stored: FileHandle, onProgress: (bytes: number) => void): Promise<void> {
    if ((await stored.stat()).size !== this.storedBytes) throw new Error('its size differs');
    const digest = createHash('sha256');
    const checks: Promise<unknown>[] = [];
    let position = 0;
    for (const size of this.memberSizes) {
      const member = Buffer.alloc(size);
      await stored.read(member, 0, size, position);
      digest.update(member);
      checks.push(later(decompress(member, ONE_TRIP)));
      if (checks.length >= IN_FLIGHT) await checks.shift();
      onProgress((position += size));
    }
    await Promise.all(checks);
    if (!digest.digest().equals(this.digest.digest())) throw new Error('its SHA-256 differs');
  }

  private async closeMember(): Promise<void> {
    const input = this.filling;
    const compressing = compress(input.subarray(0, this.filled), { ...ONE_TRIP, level: LEVEL });
    this.filling = this.spare.pop() ?? Buffer.allocUnsafe(MEMBER_BYTES);
    this.filled = 0;
    const written = Promise.all([compressing, this.writes.at(-1)]).then(([member]) => {
      this.spare.push(input);
      this.digest.update(member);
      this.memberSizes.push(member.length);
      this.storedBytes += member.length;
      return this.file.writeFile(member);
    });
    this.writes.push(later(written));
    if (this.writes.length > IN_FLIGHT) await this.writes.shift();
  }
}
