import type { Stats } from 'node:fs';
import { statSync } from 'node:fs';
import { bytePath, Patterns, type BytePath } from '../../../sdk/index.js';
import { isLeftByRestore, LOCK_FILE, manifestName, STATE_LOCK_FILE } from '../names.js';
import type { Packed, PackOrder } from './order.js';

const MAX_LISTED = 200;

/** Decides what stays out of an archive, and keeps the list for the result. */
export class Omissions {
  readonly list: Pick<Packed, 'leftOut' | 'leftOutCount'> = { leftOut: [], leftOutCount: 0 };
  private readonly patterns: Patterns;
  private readonly target: Stats;

  constructor(private readonly order: PackOrder) {
    this.patterns = new Patterns(order.exclude);
    this.target = statSync(order.target);
  }

  /** Our own files, which nobody misses: an earlier manifest, and the locks. */
  isOurs(path: BytePath): boolean {
    return [LOCK_FILE, STATE_LOCK_FILE, manifestName(this.order.prefix)].includes(path);
  }

  reasonByName(path: BytePath): string | undefined {
    if (isLeftByRestore(path)) return 'left by a restore';
    return this.patterns.matches(bytePath.childPath(bytePath.ROOT, path)) ? 'excluded' : undefined;
  }

  reasonByKind(stats: Stats): string | undefined {
    if (stats.isSymbolicLink()) return this.order.symlinks === 'keep' ? undefined : 'symlink';
    if (stats.dev === this.target.dev && stats.ino === this.target.ino) return 'backup folder';
    return stats.isFile() || stats.isDirectory() ? undefined : 'socket, pipe or device';
  }

  add(path: BytePath, reason: string): void {
    if (this.list.leftOutCount++ < MAX_LISTED)
      this.list.leftOut.push({ path: bytePath.displayPath(path), reason });
  }
}
