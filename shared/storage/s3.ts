import {
  DeleteObjectCommand,
  GetObjectCommand,
  HeadObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  type PutObjectCommandInput,
} from '@aws-sdk/client-s3';
import { LRUCache } from 'lru-cache';
import type { Readable } from 'node:stream';
import { MINUTE } from '../clock.js';
import { hasCode } from '../coded-error.js';
import { checksumsOf, type Checksums } from './checksums.js';
import { storageErrors } from './errors.js';
import { cutToRange, rangeHeader, readBody } from './http.js';
import { checkedKey, isValidKey } from './key.js';
import { addressOf, explaining, type Bucket } from './s3-client.js';
import { featuresOf, type BucketFeatures } from './s3-features.js';
import { lockEnd, lockVersion, type VersionAddress } from './s3-locks.js';
import { historyOf, listHistories, nextPageOf, removeVersion } from './s3-versions.js';
import type { ByteRange, CreateOptions, Storage, StoredObject } from './storage.js';

/** About 15 MB. A listing fills this, so that reading or locking what it found takes one request each. */
const VERSIONS_KEPT = { max: 50_000, ttl: 10 * MINUTE };

/**
 * Objects in an S3 bucket. Where it keeps versions, the first version of a key is the object:
 * a lock protects that one, while anyone who may write can put a delete marker or another version over it.
 */
export class S3Storage implements Storage {
  readonly location: string;
  private knownFeatures: Promise<BucketFeatures> | undefined;
  private readonly versions = new LRUCache<string, string>(VERSIONS_KEPT);

  /** Unless `features` are given, the bucket is asked for them at first use. */
  constructor(
    readonly bucket: Bucket,
    features?: BucketFeatures,
  ) {
    this.knownFeatures = features && Promise.resolve(features);
    this.location = bucket.location;
  }

  async *list(folder: string): AsyncGenerator<StoredObject> {
    const { versions } = await this.features();
    for await (const object of versions ? this.listFirstVersions(folder) : this.listPlainly(folder)) {
      // Bucket browsers make empty objects to stand for folders, and other programs any name at all.
      if (isValidKey(object.key)) yield object;
    }
  }

  read(key: string, range?: ByteRange): Promise<Buffer> {
    return this.withObject(key, async (address) => {
      const command = new GetObjectCommand({ ...address, Range: range && rangeHeader(range) });
      const { Body: body } = await this.bucket.client.send(command);
      return cutToRange(key, await readBody(body as Readable), range);
    });
  }

  async create(key: string, data: Uint8Array, { lockedUntil, signal }: CreateOptions = {}): Promise<void> {
    const creation = await this.creationOf(key, checksumsOf(data), lockedUntil);
    // The server's own condition overlooks an object that is under a delete marker.
    this.versions.delete(key);
    if (await this.versionOf(key)) throw storageErrors.object_exists(key);
    const command = new PutObjectCommand({ ...creation, Body: data });
    await explaining(this.bucket, key, () => this.bucket.client.send(command, { abortSignal: signal }));
  }

  async extendLock(key: string, until: Date): Promise<void> {
    const end = (await this.features()).locks && lockEnd(until);
    await this.withObject(key, async (address) => {
      if (end) await lockVersion(this.bucket, address, end);
      else await this.bucket.client.send(new HeadObjectCommand(address));
    });
  }

  async remove(key: string): Promise<void> {
    const { bucket } = this;
    const address = addressOf(bucket, key);
    if (!(await this.features()).versions) {
      await explaining(bucket, key, () => bucket.client.send(new DeleteObjectCommand(address)));
      return;
    }
    // The first version goes last, and stays while any other does: that one would become the object.
    // The others go oldest first, so that a locked one stops this before the copy that covers it is gone.
    let history = await historyOf(bucket, key);
    while (history?.additions.length) {
      for (const id of history.additions.toReversed()) await removeVersion(bucket, key, id);
      history = await historyOf(bucket, key);
    }
    if (history?.first) await removeVersion(bucket, key, history.first.id);
    this.versions.delete(key);
  }

  features(): Promise<BucketFeatures> {
    return (this.knownFeatures ??= featuresOf(this.bucket).catch((error: unknown) => {
      this.knownFeatures = undefined;
      throw error;
    }));
  }

  /** The id of the version that is the object. None if it is missing, or if the bucket keeps no versions. */
  async versionOf(key: string): Promise<string | undefined> {
    const known = this.versions.get(checkedKey(key));
    if (known || !(await this.features()).versions) return known;
    const id = (await historyOf(this.bucket, key))?.first?.id;
    this.versions.set(key, id);
    return id;
  }

  /** A put that stores exactly this content under this lock, and only where there is nothing yet. */
  async creationOf(key: string, content: Checksums, lockedUntil?: Date): Promise<PutObjectCommandInput> {
    const end = (await this.features()).locks && lockEnd(lockedUntil);
    return {
      ...addressOf(this.bucket, key),
      ContentLength: content.size,
      ContentMD5: content.md5.toString('base64'),
      ChecksumSHA256: content.sha256.toString('base64'),
      IfNoneMatch: '*',
      ...(end && { ObjectLockMode: 'COMPLIANCE', ObjectLockRetainUntilDate: end }),
    };
  }

  private async withObject<T>(key: string, call: (address: VersionAddress) => Promise<T>): Promise<T> {
    const wasRemembered = this.versions.has(key);
    const VersionId = await this.versionOf(key);
    if (!VersionId && (await this.features()).versions) throw storageErrors.object_missing(key);
    try {
      return await explaining(this.bucket, key, () => call({ ...addressOf(this.bucket, key), VersionId }));
    } catch (error) {
      if (!hasCode(error, 'object_missing')) throw error;
      this.versions.delete(key);
      // Another process may have removed the object and stored it anew.
      if (wasRemembered) return this.withObject(key, call);
      throw error;
    }
  }

  private async *listFirstVersions(folder: string): AsyncGenerator<StoredObject> {
    for await (const { key, first } of listHistories(this.bucket, folder)) {
      if (!first) continue;
      this.versions.set(key, first.id);
      yield { key, size: first.size };
    }
  }

  protected async *listPlainly(folder: string): AsyncGenerator<StoredObject> {
    const { client, name, prefix } = this.bucket;
    let next: string | undefined;
    do {
      const command = new ListObjectsV2Command({
        Bucket: name,
        Prefix: prefix + folder,
        ContinuationToken: next,
      });
      const page = await explaining(this.bucket, folder, () => client.send(command));
      next = nextPageOf(this.bucket, page.IsTruncated, page.NextContinuationToken);
      for (const { Key = '', Size = 0 } of page.Contents ?? [])
        yield { key: Key.slice(prefix.length), size: Size };
    } while (next);
  }
}
