import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Clock } from '../../shared/clock.js';
import { storageErrors } from '../../shared/storage/errors.js';
import type { ByteRange, Storage } from '../../shared/storage/storage.js';

export type Call = 'list' | 'read' | 'create' | 'extendLock' | 'remove';

/** A bucket under object lock that obeys a test's clock, which no real server can, and counts its requests. */
export class LockedMemory implements Storage {
  readonly location = 'memory';
  readonly objects = new Map<string, { bytes: Buffer; lockedUntil: number }>();
  readonly requests: Record<Call, number> = { list: 0, read: 0, create: 0, extendLock: 0, remove: 0 };
  /** Runs before each call. What it throws, the call throws. */
  before?: (call: Call, key: string) => unknown;

  constructor(private readonly clock: Clock) {}

  get occupied() {
    return [...this.objects.values()].reduce((sum, { bytes }) => sum + bytes.length, 0);
  }

  async *list(folder: string) {
    await this.count('list', folder);
    const listed = [...this.objects].filter(([key]) => key.startsWith(folder));
    // S3 gives a thousand keys to a request.
    this.requests.list += Math.floor(listed.length / 1000);
    for (const [key, { bytes }] of listed) yield { key, size: bytes.length };
  }

  async read(key: string, range?: ByteRange) {
    await this.count('read', key);
    const { bytes } = this.existing(key);
    if (range && range.offset + range.length > bytes.length) throw storageErrors.object_truncated(key);
    return Buffer.from(range ? bytes.subarray(range.offset, range.offset + range.length) : bytes);
  }

  async create(key: string, data: Uint8Array, options?: { lockedUntil?: Date }) {
    await this.count('create', key);
    if (this.objects.has(key)) throw storageErrors.object_exists(key);
    this.objects.set(key, { bytes: Buffer.from(data), lockedUntil: Number(options?.lockedUntil ?? 0) });
  }

  async extendLock(key: string, until: Date) {
    await this.count('extendLock', key);
    const object = this.existing(key);
    object.lockedUntil = Math.max(object.lockedUntil, Number(until));
  }

  async remove(key: string) {
    await this.count('remove', key);
    if ((this.objects.get(key)?.lockedUntil ?? 0) > Number(this.clock.now()))
      throw storageErrors.object_locked(key);
    this.objects.delete(key);
  }

  writeTo(folder: string) {
    for (const [key, { bytes }] of this.objects) {
      mkdirSync(dirname(join(folder, key)), { recursive: true });
      writeFileSync(join(folder, key), bytes);
    }
  }

  private existing(key: string) {
    const object = this.objects.get(key);
    if (!object) throw storageErrors.object_missing(key);
    return object;
  }

  private async count(call: Call, key: string) {
    this.requests[call]++;
    await this.before?.(call, key);
  }
}
