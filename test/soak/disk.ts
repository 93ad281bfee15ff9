import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, statfsSync } from 'node:fs';
import { until } from '../harness/processes.js';

/** Only what is written takes memory. */
const ROOMY = 'size=64g';

/** A file system in memory, which can be full from one moment to the next. */
export class Disk {
  constructor(readonly folder: string) {
    mkdirSync(folder, { recursive: true });
    execFileSync('mount', ['-t', 'tmpfs', '-o', ROOMY, 'tmpfs', folder]);
  }

  /** Gives the way to make room again. */
  async fill() {
    // The kernel refuses a size below what is in use, and someone may be writing.
    await until(() => {
      const { blocks, bfree, bsize } = statfsSync(this.folder);
      return this.resize(`size=${(blocks - bfree) * bsize}`);
    });
    return () => until(() => this.resize(ROOMY));
  }

  private resize(size: string) {
    return spawnSync('mount', ['--options-mode=ignore', '-o', `remount,${size}`, this.folder]).status === 0;
  }
}
