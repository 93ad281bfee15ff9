import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { hasCode } from '../../shared/coded-error.js';

export function removeScratch(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch (error) {
    if (!hasCode(error, 'EACCES', 'EPERM', 'ENOTEMPTY')) throw error;
    // An extracted snapshot may hold folders that even their owner cannot write to.
    execFileSync('chmod', ['-R', 'u+rwX', folder]);
    rmSync(folder, { recursive: true, force: true });
  }
}
