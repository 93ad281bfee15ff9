/** Data that is not a file, such as a dump. It appears at the snapshot's root as a file of this name. */
export interface NamedStream {
  name: string;
  /** If this throws or is empty, the run fails and there is no snapshot. */
  data: AsyncIterable<Uint8Array>;
}

/** A folder that is saved with these entries in place of what it holds on disk, such as those of an archive. */
export interface StreamedFolder {
  /** It must exist, and may not lie inside another source or hold one. */
  path: string;
  /** In any order. An entry's data is read to its end before the next entry is asked for. */
  entries: AsyncIterable<StreamedEntry>;
}

export interface StreamedEntry {
  /** Relative to the folder. */
  path: string | Uint8Array;
  type: 'file' | 'dir' | 'symlink';
  mode: number;
  uid: number;
  gid: number;
  mtime: Date;
  linkTarget?: string | Uint8Array;
  data?: AsyncIterable<Uint8Array>;
}
