import { BkpError, catalogue } from '../coded-error.js';

export const storageErrors = {
  ...catalogue(
    {
      object_missing: (key: string) => `${key} is not in storage.`,
      object_truncated: (key: string) => `${key} is shorter in storage than it should be.`,
      object_exists: (key: string) => `${key} is already in storage, and objects are never replaced.`,
      object_locked: (key: string) =>
        `${key} is locked in storage, and cannot be deleted until its lock ends.`,
      object_key_invalid: (key: string) => `${JSON.stringify(key)} is not a valid storage key.`,
      storage_full: (location: string) =>
        `The storage at ${location} is full. Earlier snapshots are whole; free some space and run again.`,
      storage_denied: (location: string, cause: string) =>
        `The storage at ${location} refused access: ${cause}. Check its permissions.`,
      storage_url_invalid: () =>
        'Storage is either the path of a folder or s3://bucket/prefix. ' +
        'Name a server other than AWS in AWS_ENDPOINT_URL, and give its keys in the AWS variables.',
      storage_port_unusable: (port: number, cause: string) =>
        `Folder storage cannot be served on port ${port}: ${cause}. It takes the port after BKP_GRPC_PORT.`,
      url_refused: () => 'The URL is not signed for this request, or has expired.',
      upload_mismatch: (key: string) => `What was sent for ${key} is not what its URL was signed for.`,
      bucket_missing: (location: string) => `The bucket of ${location} does not exist. Create it first.`,
      bucket_elsewhere: (location: string, region: string) =>
        `The bucket of ${location} is in another region. Set AWS_REGION to ${region}.`,
      storage_credentials_missing: (location: string) =>
        `There are no credentials for ${location}. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, ` +
        "or AWS_EC2_METADATA_DISABLED=false to use the instance's role.",
    },
    { permanent: true },
  ),
  ...catalogue(
    {
      storage_unavailable: (location: string, cause: string) =>
        `The storage at ${location} is not available: ${cause}.`,
      clocks_differ: (ours: Date, theirs: Date) =>
        `The coordinator's clock says ${ours.toISOString()} and the storage's ${theirs.toISOString()}. ` +
        'Nothing is signed or deleted until the wrong one is set right.',
      storage_vanished: (location: string) =>
        `The storage folder ${location} is now missing or empty. If it is on a disk or a share, mount it again.`,
    },
    { permanent: false },
  ),
};

/** Refusals that a check of permissions would not explain. Callers treat them as any other, so they share its code. */
export const denials = {
  /** Whoever signs renews its credentials, so this can pass. */
  expired: (location: string): BkpError =>
    new BkpError('storage_denied', `The temporary credentials for ${location} have expired.`, false),
  archived: (key: string): BkpError =>
    new BkpError(
      'storage_denied',
      `${key} is in an archive storage class. Restore it in the bucket, and remove the rule that moved it.`,
    ),
  unacceptable: (location: string, cause: string): BkpError =>
    new BkpError('storage_denied', `The storage at ${location} refused the request: ${cause}.`),
};
