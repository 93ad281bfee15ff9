import { isIP } from 'node:net';
import { isAbsolute } from 'node:path';
import { z } from 'zod';
import { absolutePath } from '../../shared/absolute-path.js';
import { ROLE_KEYWORD, type Role } from '../../shared/source-config/schema.js';

const text = (max: number): z.ZodString =>
  z
    .string()
    .min(1)
    .max(max)
    .refine((value) => !value.includes('\0'), 'must not contain a NUL character');

// The policy judges a path by its name, and the kernel follows a symlink before it applies "..".
const hasNoDots = (path: string): boolean => !path.split('/').includes('..');
const path = absolutePath.refine(hasNoDots, 'must not contain ".."');
const program = text(4096).refine(
  (name) => (isAbsolute(name) ? hasNoDots(name) : !name.includes('/')),
  'must be the name of a program on PATH, or an absolute path without ".."',
);
const host = text(4096).refine(
  // Client libraries read a comma as a list of hosts, of which the policy would see only the first.
  (name) =>
    isAbsolute(name) ? hasNoDots(name) && !name.includes(',') : isIP(name) > 0 || /^\w[\w.-]*$/.test(name),
  'must be one host name, IP address or socket path, with no port',
);
const url = text(4096).refine((value) => {
  const parsed = URL.canParse(value) ? new URL(value) : undefined;
  return /^https?:$/.test(parsed?.protocol ?? '') && !parsed?.username && !parsed?.password;
}, 'must be an http or https URL, with no user name or password in it');

function marked(role: Role, schema: z.ZodString): () => z.ZodString {
  return () => schema.meta({ [ROLE_KEYWORD]: role });
}

/**
 * Strings with a role, for config schemas: `password: field.secret().optional().describe('…')`.
 * They are ordinary zod strings, and may sit in objects, arrays, records and unions.
 *
 * The role goes into the JSON Schema as `x-bkp-role`. By it the coordinator draws the form, encrypts
 * secrets and flags what the device's policy forbids, and the runner refuses a forbidden source before
 * any step. Defaults are judged like written values. So mark every setting that has one of these roles,
 * and never take free-form arguments, environment variables or connection strings, which bypass them.
 */
export const field = {
  /** Encrypted by the coordinator, never shown again, and scrubbed from errors, warnings and logs. */
  secret: marked('secret', text(16_384)),
  /** An absolute path to read. Needs `read_paths` where the policy has it; in a live restore, `restore_paths`. */
  readPath: marked('read_path', path),
  /** An absolute file or folder to write. Needs `write_paths`. */
  writePath: marked('write_path', path),
  /** A file that holds a token or a password, for `context.readSecret`. Needs `token_files`. */
  tokenFile: marked('token_file', path),
  /** A program for `exec`, usually with a default: `field.program().default('pg_dump')`. Needs `programs`. */
  program: marked('program', program),
  /** The same, for a program that only `restore` runs. A backup does not need it to be allowed. */
  restoreProgram: marked('restore_program', program),
  /** A line for `exec({ shell })`. Needs exactly that line in `commands`. */
  command: marked('command', text(4096)),
  /** A line that only a live restore can run. Needs exactly that line in `restore_commands`. */
  restoreCommand: marked('restore_command', text(4096)),
  /** An http or https URL. Needs its host in `hosts`. Do not follow redirects. */
  url: marked('url', url),
  /** A host name, IP address or socket path. Needs `hosts`, where a `port` setting beside it counts too. */
  host: marked('host', host),
};
