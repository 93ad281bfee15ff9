import type { DataFolderConfig } from '../config.js';
import type { Trigger } from './manifest.js';

// What passes between a run and the process that packs its archive.

export interface PackOrder extends Pick<
  DataFolderConfig,
  'data' | 'target' | 'prefix' | 'patch' | 'exclude' | 'symlinks'
> {
  /** The `.part` file to write. */
  part: string;
  time: Date;
  trigger: Trigger;
  memory: Map<string, Uint8Array>;
  allowEmpty: boolean;
}

export interface PackProgress {
  phase: 'archiving' | 'verifying';
  files: number;
  /** Read so far in this phase. */
  bytes: number;
}

export interface Packed {
  files: number;
  dataBytes: number;
  storedBytes: number;
  /** The first of the things that were left out. */
  leftOut: { path: string; reason: string }[];
  leftOutCount: number;
  warnings: string[];
}

export type PackerMessage =
  { progress: PackProgress } | { packed: Packed } | { failure: { code: string; message: string } };
