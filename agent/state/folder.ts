import { chmodSync, mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import envPaths from 'env-paths';
import { messageOf } from '../../shared/coded-error.js';
import { agentErrors } from '../errors.js';

/** Root's is not under a home folder, so that the service and `sudo bkp` agree on it. */
export function agentFolder(): string {
  const usual = process.getuid?.() === 0 ? '/var/lib/bkp-agent' : envPaths('bkp-agent', { suffix: '' }).data;
  return resolve(process.env.BKP_AGENT_DIR || usual);
}

/** It holds the device's key, and restored files with whatever modes they had. */
export function makePrivate(folder: string): void {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    chmodSync(folder, 0o700);
  } catch (error) {
    throw agentErrors.agent_folder_unusable(folder, messageOf(error));
  }
}

export const restoreFolderOf = (folder: string): string => join(folder, 'restores');
export const journalFolderOf = (folder: string): string => join(folder, 'paused');
export const pluginFolderOf = (folder: string): string => join(folder, 'plugins');

/** One for each kind of job, since one of each may run at a time. */
export const scratchFolderOf = (folder: string, kind: 'backup' | 'restore' = 'backup'): string =>
  join(folder, 'scratch', kind);
