// Settings and logins for sources that connect to a server.
import { isAbsolute } from 'node:path';
import { z } from 'zod';
import { catalogue } from '../../shared/coded-error.js';
import type { StepContext } from './context.js';
import { field } from './fields.js';

const errors = catalogue(
  { password_twice: () => 'This source has both password and password_file. Remove one.' },
  { permanent: true },
);

/** The name of a user or a database. It may look like an option or hold quotes, so it still needs quoting. */
export const serverName = z
  .string()
  .min(1)
  .max(128)
  .refine((name) => !/\p{Cc}/u.test(name), 'must not contain control characters');

/** Spread these into a config schema, beside a `host` and a `port`, and call `loginOf` in the steps. */
export const loginConfig = {
  password: field.secret().optional().describe("The user's password"),
  password_file: field.tokenFile().optional().describe('A file on the device that holds the password'),
  tls: z
    .enum(['verify', 'unverified', 'off'])
    .optional()
    .describe('By default off for a socket or loopback, and verify for any other host'),
  tls_ca_file: field
    .tokenFile()
    .optional()
    .describe("The authority that signed the server's certificate, as PEM. By default the public ones"),
};

type LoginConfig = z.infer<z.ZodObject<typeof loginConfig>> & { host: string };

export interface Login {
  password: string | undefined;
  tls: NonNullable<LoginConfig['tls']>;
  /** The authorities to trust. Only where `tls` is `verify`. */
  caFile: string | undefined;
}

export async function loginOf({ config, readSecret, privateFile }: StepContext<LoginConfig>): Promise<Login> {
  if (config.password !== undefined && config.password_file !== undefined) throw errors.password_twice();
  const password =
    config.password_file === undefined ? config.password : await readSecret(config.password_file);
  const isLocal = isAbsolute(config.host) || /^(localhost|::1|127(\.\d+){3})$/i.test(config.host);
  const tls = config.tls ?? (isLocal && config.tls_ca_file === undefined ? 'off' : 'verify');
  if (tls !== 'verify') return { password, tls, caFile: undefined };
  // Client programs disagree on whether, and where, to look for the system's authorities.
  const { rootCertificates } = await import('node:tls');
  const caFile = config.tls_ca_file ?? privateFile('authorities.pem', rootCertificates.join('\n'));
  return { password, tls, caFile };
}
