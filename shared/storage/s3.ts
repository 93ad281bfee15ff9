import {
  DeleteObjectCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  S3ServiceException,
  type PutObjectCommandInput,
} from '@aws-sdk/client-s3';
import type { Readable } from 'node:stream';
import { BkpError, messageOf } from '../coded-error.js';
import { checksumsOf, type Checksums } from './checksums.js';
import { storageErrors } from './errors.js';
import { cutToRange, explainRefusal, rangeHeader, readBody } from './http.js';
import { checkedKey } from './key.js';
import type { Bucket } from './s3-client.js';
import type { ByteRange, Storage, StoredObject } from './storage.js';

/** Objects in an S3 bucket. */
export class S3Storage implements Storage {
  readonly location: string;

  constructor(readonly bucket: Bucket) {
    this.location = `s3://${bucket.name}/${bucket.prefix}`.slice(0, -1);
  }

  async *list(folder: string): AsyncGenerator<StoredObject> {
    const { client, name, prefix } = this.bucket;
    let next: string | undefined;
    do {
      const command = new ListObjectsV2Command({
        Bucket: name,
        Prefix: prefix + folder,
        ContinuationToken: next,
      });
      const page = await this.explaining(folder, () => client.send(command));
      for (const { Key: key, Size: size = 0 } of page.Contents ?? []) {
        // Bucket browsers make empty objects to stand for folders.
        if (key && !key.endsWith('/')) yield { key: key.slice(prefix.length), size };
      }
      next = page.NextContinuationToken;
    } while (next);
  }

  read(key: string, range?: ByteRange): Promise<Buffer> {
    return this.explaining(key, async () => {
      const command = new GetObjectCommand({ ...this.addressOf(key), Range: range && rangeHeader(range) });
      const { Body: body } = await this.bucket.client.send(command);
      return cutToRange(key, await readBody(body as Readable), range);
    });
  }

  create(key: string, data: Uint8Array): Promise<void> {
    return this.explaining(key, async () => {
      const input = { ...this.creationOf(key, checksumsOf(data)), Body: data };
      await this.bucket.client.send(new PutObjectCommand(input));
    });
  }

  remove(key: string): Promise<void> {
    return this.explaining(key, async () => {
      await this.bucket.client.send(new DeleteObjectCommand(this.addressOf(key)));
    });
  }

  addressOf(key: string): { Bucket: string; Key: string } {
    return { Bucket: this.bucket.name, Key: this.bucket.prefix + checkedKey(key) };
  }

  /** A put that stores exactly this content, and only where there is nothing yet. */
  creationOf(key: string, { size, sha256, md5 }: Checksums): PutObjectCommandInput {
    return {
      ...this.addressOf(key),
      ContentLength: size,
      ContentMD5: md5.toString('base64'),
      ChecksumSHA256: sha256.toString('base64'),
      IfNoneMatch: '*',
    };
  }

  /** Runs a call to the SDK, and gives its failure one of the storage codes. */
  async explaining<T>(key: string, call: () => Promise<T>): Promise<T> {
    try {
      return await call();
    } catch (error) {
      if (error instanceof BkpError) throw error;
      if (error instanceof S3ServiceException) {
        const status = error.$metadata.httpStatusCode ?? 500;
        throw explainRefusal(this.location, key, { status, code: error.name, message: error.message });
      }
      if (error instanceof Error && error.name === 'CredentialsProviderError') {
        throw storageErrors.storage_credentials_missing(this.location);
      }
      throw storageErrors.storage_unavailable(this.location, messageOf(error));
    }
  }
}
