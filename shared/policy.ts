import { relative, sep } from 'node:path';
import { z } from 'zod';
import { absolutePath } from './absolute-path.js';

const MAX_FOLDERS = 256;
const folders = z.array(absolutePath).max(MAX_FOLDERS);

/**
 * `policy.json`: what the device's owner lets the coordinator ask for.
 * Unknown keys are refused, because a misspelt limit would otherwise be no limit.
 */
export const policySchema = z.strictObject({
  version: z.literal(1),
  /** Sources may read only in these folders. Null: anywhere. */
  read_paths: folders.nullable().default(null),
  /** Restores may write in these folders, besides the agent's own restore folder. */
  restore_paths: folders.default([]),
});

export type Policy = z.infer<typeof policySchema>;

export const DEFAULT_POLICY: Policy = policySchema.parse({ version: 1 });

/** Whether `path` is `folder` or lies below it, by name alone: only the device can resolve symlinks. */
export function isWithin(folder: string, path: string): boolean {
  return relative(folder, path).split(sep)[0] !== '..';
}

export function mayRead(policy: Policy, path: string): boolean {
  return policy.read_paths?.some((folder) => isWithin(folder, path)) ?? true;
}

export function mayRestoreTo(policy: Policy, path: string): boolean {
  return policy.restore_paths.some((folder) => isWithin(folder, path));
}
