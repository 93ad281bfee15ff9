import type { PolicyKey } from '../../shared/policy.js';

interface PolicyFlag {
  flag: string;
  key: PolicyKey;
  help: string;
  isPath?: boolean;
}

/** The flags of `bkp enroll` that write the policy. */
export const POLICY_FLAGS: PolicyFlag[] = [
  {
    flag: '--confine-reads <folder>',
    key: 'read_paths',
    isPath: true,
    help: 'let sources read only this folder',
  },
  {
    flag: '--allow-restore <folder>',
    key: 'restore_paths',
    isPath: true,
    help: 'let restores write in this folder',
  },
  {
    flag: '--allow-write <folder>',
    key: 'write_paths',
    isPath: true,
    help: 'let sources write in this folder',
  },
  {
    flag: '--allow-token-file <path>',
    key: 'token_files',
    isPath: true,
    help: 'let sources use the token in this file, or those in this folder',
  },
  {
    flag: '--allow-program <program>',
    key: 'programs',
    help: 'let plugins run this program: a name, path or folder',
  },
  { flag: '--allow-command <line>', key: 'commands', help: 'let sources run exactly this shell command' },
  {
    flag: '--allow-restore-command <line>',
    key: 'restore_commands',
    help: 'let live restores, and nothing else, run exactly this shell command',
  },
  {
    flag: '--allow-host <host>',
    key: 'hosts',
    help: 'let sources connect to this host, host:port or socket',
  },
  {
    flag: '--allow-live-restore <plugin>',
    key: 'live_restores',
    help: 'let this plugin restore into its live service',
  },
];
