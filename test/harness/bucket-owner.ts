import {
  DeleteObjectCommand,
  GetObjectCommand,
  HeadObjectCommand,
  ListObjectVersionsCommand,
  PutObjectCommand,
  type S3Client,
} from '@aws-sdk/client-s3';
import { createHash } from 'node:crypto';

/** Someone with a test bucket's own credentials and a plain S3 client, at work below `url`. */
export class BucketOwner {
  private readonly bucket: string;
  private readonly prefix: string;

  constructor(
    private readonly client: S3Client,
    url: string,
  ) {
    const { host, pathname } = new URL(url);
    this.bucket = host;
    this.prefix = `${pathname.slice(1)}/`;
  }

  /** The first page of versions and delete markers. */
  async listing() {
    const page = await this.client.send(
      new ListObjectVersionsCommand({ Bucket: this.bucket, Prefix: this.prefix }),
    );
    const brief = ({ Key, VersionId }: { Key?: string; VersionId?: string }) => ({
      key: Key!.slice(this.prefix.length),
      id: VersionId!,
    });
    return { versions: (page.Versions ?? []).map(brief), markers: (page.DeleteMarkers ?? []).map(brief) };
  }

  head(key: string, VersionId?: string) {
    return this.client.send(new HeadObjectCommand({ ...this.address(key), VersionId }));
  }

  async read(key: string) {
    return (await this.client.send(new GetObjectCommand(this.address(key)))).Body!.transformToString();
  }

  hide(key: string) {
    return this.client.send(new DeleteObjectCommand(this.address(key)));
  }

  destroy(key: string, VersionId: string) {
    return this.client.send(
      new DeleteObjectCommand({ ...this.address(key), VersionId, BypassGovernanceRetention: true }),
    );
  }

  overwrite(key: string, lockedUntil?: Date, Body = 'pay up') {
    return this.client.send(
      new PutObjectCommand({
        ...this.address(key),
        Body,
        ContentMD5: createHash('md5').update(Body).digest('base64'),
        ...(lockedUntil && { ObjectLockMode: 'COMPLIANCE', ObjectLockRetainUntilDate: lockedUntil }),
      }),
    );
  }

  private address(key: string) {
    return { Bucket: this.bucket, Key: this.prefix + key };
  }
}
