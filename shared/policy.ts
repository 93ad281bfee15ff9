import { isAbsolute, relative, sep } from 'node:path';
import { z } from 'zod';
import { absolutePath } from './absolute-path.js';
import { messageOf } from './coded-error.js';
import { parseRate } from './network/rate.js';
import type { Role } from './source-config/schema.js';

const MAX_ENTRIES = 256;
const folders = z.array(absolutePath).max(MAX_ENTRIES);
const names = z.array(z.string().min(1).max(4096)).max(MAX_ENTRIES).default([]);
const rate = z
  .string({ error: 'must be text with a unit, as in "500k", "2 MB/s" or "10Mbit"' })
  .max(64)
  .superRefine((text, context) => {
    try {
      parseRate(text);
    } catch (error) {
      context.addIssue({ code: 'custom', message: messageOf(error) });
    }
  });

/** In a list of names, this allows them all. */
const ANY = '*';

/**
 * `policy.json`: what the device's owner lets the coordinator ask for, and how much of the device jobs may take.
 * Unknown keys are refused, because a misspelt limit would otherwise be no limit.
 */
export const policySchema = z.strictObject({
  version: z.literal(1),
  /** Sources may read only in these folders. Null: anywhere. */
  read_paths: folders.nullable().default(null),
  /** Restores may write in these folders, besides the agent's own restore folder. */
  restore_paths: folders.default([]),
  /** Sources may write in these folders. */
  write_paths: folders.default([]),
  /** Sources may take tokens and passwords from these files, or from files in these folders. */
  token_files: folders.default([]),
  /** What plugins may run, with arguments of their own making: a name on PATH, a path, or a folder. */
  programs: names,
  /** The shell commands that settings may hold, letter for letter. */
  commands: names,
  /** The same for live restores alone. A list of its own, so that no backup can be made to run them. */
  restore_commands: names,
  /** What sources may connect to: `host`, `host:port`, or a socket or its folder. */
  hosts: names,
  /** The plugins that may restore into their live service. */
  live_restores: names,
  /** How fast a job may send data, and receive it. Absent or null: as fast as it can. */
  limit_upload: rate.nullish(),
  limit_download: rate.nullish(),
  /** The CPU and disk priority of backups. Absent: low. */
  priority: z.enum(['low', 'normal']).optional(),
});

export type Policy = z.infer<typeof policySchema>;
/** The keys that hold lists. */
export type PolicyKey = Exclude<keyof Policy, 'version' | 'limit_upload' | 'limit_download' | 'priority'>;

export const DEFAULT_POLICY: Policy = policySchema.parse({ version: 1 });

/** Something that a job wants to do on a device. */
export interface Need {
  role: Role | 'restore_path' | 'live_restore';
  value: string;
  port?: number;
}

interface Rule {
  key: PolicyKey;
  action: string;
  covers(entry: string, value: string): boolean;
}

const sameName = (entry: string, value: string): boolean => entry === ANY || entry === value;
const samePlace = (entry: string, value: string): boolean =>
  isAbsolute(entry) && isAbsolute(value) ? isWithin(entry, value) : sameName(entry, value);
const sameHost = (entry: string, value: string): boolean =>
  samePlace(entry, value) || [value, value.replace(/:\d+$/, '')].includes(entry.toLowerCase());

const RULES: Record<Exclude<Need['role'], 'secret'>, Rule> = {
  read_path: { key: 'read_paths', action: 'reading', covers: samePlace },
  restore_path: { key: 'restore_paths', action: 'restoring into', covers: samePlace },
  write_path: { key: 'write_paths', action: 'writing to', covers: samePlace },
  token_file: { key: 'token_files', action: 'using the token in', covers: samePlace },
  program: { key: 'programs', action: 'running the program', covers: samePlace },
  restore_program: { key: 'programs', action: 'running the program', covers: samePlace },
  command: { key: 'commands', action: 'running the command', covers: sameName },
  restore_command: { key: 'restore_commands', action: 'restoring with the command', covers: sameName },
  url: { key: 'hosts', action: 'connecting to', covers: sameHost },
  host: { key: 'hosts', action: 'connecting to', covers: sameHost },
  live_restore: { key: 'live_restores', action: 'a live restore by the plugin', covers: sameName },
};

/** Why the policy forbids `need`, or undefined if it allows it. By name alone: only the device can resolve symlinks. */
export function refusalOf(policy: Policy, need: Need): string | undefined {
  if (need.role === 'secret') return undefined;
  const rule = RULES[need.role];
  const value = rule.key === 'hosts' ? addressOf(need) : need.value;
  if (policy[rule.key]?.some((entry) => rule.covers(entry, value)) ?? true) return undefined;
  return (
    `The device's policy does not allow ${rule.action} ${JSON.stringify(value)}. ` +
    `Its owner can add that to ${rule.key} in policy.json.`
  );
}

/** Whether `path` is `folder` or lies below it, by name alone. */
export function isWithin(folder: string, path: string): boolean {
  return relative(folder, path).split(sep)[0] !== '..';
}

/** `host`, `host:port` or a socket's path. An IPv6 address is in brackets. */
function addressOf({ role, value, port }: Need): string {
  if (role === 'url') {
    if (!URL.canParse(value)) return value;
    const url = new URL(value);
    return `${url.hostname}:${url.port || (url.protocol === 'https:' ? 443 : 80)}`;
  }
  if (isAbsolute(value)) return value;
  const host = (value.includes(':') ? `[${value}]` : value).toLowerCase();
  return port === undefined ? host : `${host}:${port}`;
}
