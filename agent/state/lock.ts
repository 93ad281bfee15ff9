import { closeSync, existsSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { MINUTE, SECOND } from '../../shared/clock.js';
import { hasCode } from '../../shared/coded-error.js';
import { tryLock } from '../../shared/filesystem/system.js';
import { retry, type RetryOptions } from '../../shared/retry.js';
import { agentErrors } from '../errors.js';

// These are the kernel's locks, which end with their holder however it dies. Each is held as an open descriptor.

const agentLockOf = (folder: string): string => join(folder, 'agent.lock');

export function lockOnce(path: string): number | undefined {
  const descriptor = openSync(path, 'a', 0o600);
  if (tryLock(descriptor)) return descriptor;
  closeSync(descriptor);
  return undefined;
}

function lock(path: string, options: RetryOptions): Promise<number> {
  return retry(() => {
    const descriptor = lockOnce(path);
    return descriptor === undefined
      ? Promise.reject(agentErrors.folder_locked(path))
      : Promise.resolve(descriptor);
  }, options);
}

/** One agent per folder. It waits a moment, since `isAgentRunning` takes the lock to test it. */
export async function lockAgent(folder: string): Promise<number> {
  try {
    return await lock(agentLockOf(folder), { patience: SECOND });
  } catch (error) {
    throw hasCode(error, 'folder_locked') ? agentErrors.agent_running(folder) : error;
  }
}

/** Jobs' processes inherit this lock, so a new agent waits until those of a killed one are gone. */
export function lockJobs(folder: string, options: Omit<RetryOptions, 'patience'>): Promise<number> {
  return lock(join(folder, 'jobs.lock'), { ...options, patience: Infinity });
}

/** One change to the installed plugins at a time. */
export function lockPlugins(folder: string): Promise<number> {
  return lock(join(folder, 'plugins.lock'), { patience: MINUTE });
}

export function isAgentRunning(folder: string): boolean {
  if (!existsSync(agentLockOf(folder))) return false;
  const descriptor = lockOnce(agentLockOf(folder));
  if (descriptor !== undefined) closeSync(descriptor);
  return descriptor === undefined;
}
