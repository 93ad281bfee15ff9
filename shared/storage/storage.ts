export interface StoredObject {
  /** Slash-separated, relative to the storage's root. */
  key: string;
  size: number;
}

export interface ByteRange {
  offset: number;
  length: number;
}

export interface CreateOptions {
  /** Until then nobody can delete the object, whatever their credentials. */
  lockedUntil?: Date;
  /** Breaks off an upload over a network. */
  signal?: AbortSignal;
}

/** The way for packs to a storage across a network, which may be too slow or too shaky for large ones. */
export interface Uplink {
  /** The largest pack that suits the link at present. */
  readonly packBytes: number;
  /** As `Storage.create`. False means "not now, or not so large": cut it to `packBytes` and offer it again. */
  offer(key: string, pack: Uint8Array, isDivisible: boolean): Promise<boolean>;
}

/**
 * Write-once objects under keys. Back ends make one attempt per call; retrying is a wrapper's job.
 * Failures use the codes in `storageErrors`. Only a bucket with object lock has locks; elsewhere they do nothing.
 */
export interface Storage {
  /** Where this is, for messages. Holds no secret. */
  readonly location: string;
  readonly uplink?: Uplink;
  /** Whether a pack of this size might be refused, where one of a few dozen bytes more would not. */
  readonly shunsSize?: (size: number) => boolean;
  /** Every object below `folder` (empty, or ending in a slash), at any depth and in any order. */
  list(folder: string): AsyncIterable<StoredObject>;
  /** The object, or a range of it. A range that passes the object's end fails with `object_truncated`. */
  read(key: string, range?: ByteRange): Promise<Buffer>;
  /** Stores an object whole or not at all, durably, and never over another (`object_exists`). */
  create(key: string, data: Uint8Array, options?: CreateOptions): Promise<void>;
  /** Keeps the object locked until at least `until`. A lock is never shortened. */
  extendLock(key: string, until: Date): Promise<void>;
  /** Removes durably. Removing what is not there succeeds. What is still locked fails with `object_locked`. */
  remove(key: string): Promise<void>;
  /** Makes durable the removals from `folder` that a killed process left unsynced. A bucket has none. */
  flush?(folder: string): Promise<void>;
}
