import { lstatSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { pluginErrors } from '../plugins/errors.js';
import { hasCode, messageOf } from '../shared/coded-error.js';
import { parseLimits, type Limits } from '../shared/network/rate.js';
import {
  DEFAULT_POLICY,
  isWithin,
  policySchema,
  refusalOf,
  type Need,
  type Policy,
} from '../shared/policy.js';
import { StateFile } from '../shared/state-file.js';
import { agentErrors } from './errors.js';
import { restoreFolderOf } from './state/folder.js';

export function policyFile(folder: string): StateFile<Policy> {
  return new StateFile(join(folder, 'policy.json'), policySchema);
}

/** Read afresh for each use, so that an edit needs no restart. A policy that is not valid allows nothing. */
export function readPolicy(folder: string): Policy {
  return policyFile(folder).read() ?? DEFAULT_POLICY;
}

/** How much of the device a job may take. A policy that is not valid must not stop a restore into the restore folder. */
export function readAllowance(folder: string): { limits: Limits; lowPriority: boolean } {
  let policy = DEFAULT_POLICY;
  try {
    policy = readPolicy(folder);
  } catch (error) {
    if (!hasCode(error, 'state_file_invalid')) throw error;
  }
  return {
    limits: parseLimits(policy.limit_upload, policy.limit_download),
    lowPriority: policy.priority !== 'normal',
  };
}

/** Refuses what the policy does not allow. */
export function confirmNeed(folder: string, need: Need): void {
  const { role, value } = need;
  if (role === 'read_path') return confirmReadable(folder, value);
  if (role === 'restore_path') return void allowedRestoreTarget(folder, value);
  const isPath = role === 'write_path' || role === 'token_file';
  const real = isPath ? realPath(value) : value;
  const refusal = refusalOf(resolvedPolicy(folder), { ...need, value: real });
  if (refusal) throw pluginErrors.policy_forbids(refusal);
  if (isPath && isOwnState(folder, real)) throw agentErrors.agent_folder_forbidden(value);
}

/** Refuses a path that, once its symlinks are followed, a source may not read. */
export function confirmReadable(folder: string, path: string): void {
  const real = realPath(path);
  if (isOwnState(folder, real)) throw agentErrors.agent_folder_forbidden(path);
  if (refusalOf(resolvedPolicy(folder), { role: 'read_path', value: real }))
    throw agentErrors.read_forbidden(nameBoth(path, real));
}

/** Where `target` really is, if a restore may write there. */
export function allowedRestoreTarget(folder: string, target: string): string {
  const real = realPath(target);
  if (isWithin(realPath(restoreFolderOf(folder)), real)) return real;
  if (refusalOf(resolvedPolicy(folder), { role: 'restore_path', value: real }))
    throw agentErrors.restore_forbidden(nameBoth(target, real));
  if (isOwnState(folder, real)) throw agentErrors.agent_folder_forbidden(target);
  return real;
}

function isOwnState(folder: string, real: string): boolean {
  return isWithin(realPath(folder), real);
}

function resolvedPolicy(folder: string): Policy {
  const policy = readPolicy(folder);
  // A folder that is out of reach keeps its name, and so does not spoil the others.
  const resolved = (path: string): string => {
    try {
      return realPath(path);
    } catch {
      return path;
    }
  };
  return {
    ...policy,
    read_paths: policy.read_paths?.map(resolved) ?? null,
    restore_paths: policy.restore_paths.map(resolved),
    write_paths: policy.write_paths.map(resolved),
    token_files: policy.token_files.map(resolved),
  };
}

/** The path without symlinks. Its end need not exist yet. */
function realPath(given: string): string {
  const path = resolve(given);
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (!hasCode(error, 'ENOENT')) throw agentErrors.path_unresolvable(path, messageOf(error));
  }
  if (lstatSync(path, { throwIfNoEntry: false })) {
    throw agentErrors.path_unresolvable(path, 'it is a symlink to something that does not exist');
  }
  return join(realPath(dirname(path)), basename(path));
}

function nameBoth(path: string, real: string): string {
  return path === real ? path : `${path}, which leads to ${real}`;
}
