import type { Limits } from '../network/rate.js';
import { storageErrors } from './errors.js';
import { FolderStorage } from './folder.js';
import { withRetries } from './retrying.js';
import type { Storage } from './storage.js';

/** Tells a bucket from a folder, and refuses any other URL rather than make a folder of that name. */
export function storageKind(url: string): 's3' | 'folder' {
  if (url.startsWith('s3://')) return 's3';
  if (url === '' || /^([a-z][a-z0-9+]+:\/\/|(s3|sftp|rest|rclone|b2|azure|gs|swift):)/i.test(url)) {
    throw storageErrors.storage_url_invalid();
  }
  return 'folder';
}

/** Opens a coordinator's storage: a folder, or `s3://bucket/prefix`. Only a bucket pays for loading the AWS SDK. */
export async function openStorage(url: string): Promise<Storage> {
  if (storageKind(url) === 'folder') return new FolderStorage(url);
  const [{ openBucket }, { S3Storage }] = await Promise.all([import('./s3-client.js'), import('./s3.js')]);
  return withRetries(new S3Storage(await openBucket(url)));
}

/** As `openStorage`, for one repository that a person names, and that restic may write to as well. */
export async function openRepositoryStorage(url: string, limits?: Limits): Promise<Storage> {
  if (storageKind(url) === 's3') return (await import('./s3-distant.js')).openDistantBucket(url, limits);
  const folder = new FolderStorage(url);
  return limits ? (await import('./paced-folder.js')).pacedFolder(folder, limits) : folder;
}
