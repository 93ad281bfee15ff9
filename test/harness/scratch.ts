import { execFileSync } from 'node:child_process';
import { mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

export function makeScratchFolder() {
  return realpathSync(mkdtempSync(join(tmpdir(), 'bkp-')));
}

/** Coreutils copes with read-only folders and with paths too long for Node. */
export function removeFolder(folder: string) {
  execFileSync('chmod', ['-R', 'u+rwX', folder]);
  execFileSync('rm', ['-rf', folder]);
}

/** An empty folder that goes when the running test ends. */
export function scratchFolder() {
  const folder = makeScratchFolder();
  onTestFinished(() => removeFolder(folder));
  return folder;
}
