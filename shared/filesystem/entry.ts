import type { BytePath } from './byte-path.js';
import type { Timestamp } from './timestamp.js';

/** Each kind of entry, under restic's name for it, with its `S_IFMT` bits. */
export const ENTRY_TYPES = {
  file: 0o100000,
  dir: 0o040000,
  symlink: 0o120000,
  dev: 0o060000,
  chardev: 0o020000,
  fifo: 0o010000,
  socket: 0o140000,
} as const;

export type EntryType = keyof typeof ENTRY_TYPES;

export const SETUID = 0o4000;
export const SETGID = 0o2000;
export const STICKY = 0o1000;

export interface Stat {
  type: EntryType;
  /** Permissions, with the setuid, setgid and sticky bits. */
  mode: number;
  uid: number;
  gid: number;
  size: number;
  links: number;
  mtime: Timestamp;
  ctime: Timestamp;
  inode: bigint;
  /** The file system that holds the entry. */
  deviceId: bigint;
  /** The device that a device node stands for. */
  device: bigint;
}

export interface ExtendedAttribute {
  name: BytePath;
  /** Base64. */
  value: string;
}

/** Tells one inode from every other on the machine. */
export function identityOf(stat: Pick<Stat, 'deviceId' | 'inode'>): string {
  return `${stat.deviceId}:${stat.inode}`;
}
