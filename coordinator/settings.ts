import { isIP } from 'node:net';
import { join, resolve } from 'node:path';
import envPaths from 'env-paths';
import { z } from 'zod';
import { splitAddress } from '../shared/address.js';
import { DAY, SECOND } from '../shared/clock.js';
import { describeIssues } from '../shared/schema-issues.js';
import type { AdminAddresses } from './capacity/free-space.js';
import { errors } from './errors.js';
import type { Timing } from './margins.js';

const text = z.string().optional();
const port = (highest: number): z.ZodCoercedNumber =>
  z.coerce.number(`must be a port number, from 1 to ${highest}`).int().min(1).max(highest);
const seconds = (least: number): z.ZodCoercedNumber =>
  z.coerce.number(`must be a number of seconds, from ${least} to 3600`).min(least).max(3600);
export const hostField = z
  .string()
  .refine(
    (name) => isIP(name) !== 0 || z.hostname().safeParse(name).success,
    'must be a host name or an IP address, without a scheme or a port',
  );
const server = z
  .url({ protocol: /^https?$/, error: 'must be an http:// or https:// address' })
  .refine((url) => !url.includes('@'), 'must not hold a password');
const list = z.string().transform((items) => [...new Set(items.split(/[\s,]+/).filter(Boolean))]);
const ranges = list
  .pipe(z.array(z.union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()], 'must be an IP address or a range')))
  .default([]);
/** They must all fit in an enrolment token. */
const MAX_ADDRESSES_LENGTH = 2000;
const address = z.string().refine((text) => {
  const { host, port: number } = splitAddress(text);
  return (
    hostField.safeParse(host).success &&
    port(65535).safeParse(number).success &&
    hostAndPort(host, number) === text
  );
}, 'must be host:port, without a scheme, and with an IPv6 address in brackets');
const addresses = list
  .pipe(z.array(address))
  .refine(
    (all) => all.join(',').length <= MAX_ADDRESSES_LENGTH,
    `must be at most ${MAX_ADDRESSES_LENGTH} characters`,
  );
const secureServer = server.pipe(
  z
    .string()
    .refine(
      (url) => /^https:/i.test(url) || isLoopbackUrl(new URL(url)),
      'must be https://, unless on loopback',
    ),
);
const site = secureServer.pipe(
  z
    .string()
    .transform((address) => new URL(address))
    .refine((url) => url.href === `${url.origin}/`, 'must have no path')
    .transform((url) => url.origin),
);

const variables = z.object({
  BKP_STATE_DIR: text.describe("Keys, and the default database and storage (the platform's state folder)"),
  BKP_HTTP_HOST: hostField.default('127.0.0.1').describe('Where the API and console listen (127.0.0.1)'),
  BKP_HTTP_PORT: port(65535).default(8420).describe("The admin API's port (8420)"),
  BKP_PUBLIC_URL: site.optional().describe('Where people reach the console (its address on this machine)'),
  BKP_TRUSTED_PROXIES: ranges.describe(
    'Addresses or ranges whose X-Forwarded-For is believed, separated by commas',
  ),
  BKP_WEBHOOK_NETWORKS: ranges.describe(
    "Private addresses or ranges that customers' webhooks may reach, separated by commas",
  ),
  BKP_TLS_CERT_FILE: text.describe('A certificate chain in PEM, for the API and console (unset: plain HTTP)'),
  BKP_TLS_KEY_FILE: text.describe("That certificate's key"),
  BKP_OIDC_ISSUER: secureServer.optional().describe('An OpenID Connect provider, for single sign-on'),
  BKP_OIDC_CLIENT_ID: text.describe("The console's client id there"),
  BKP_OIDC_CLIENT_SECRET: text.describe('Its secret (unset: a public client)'),
  BKP_OIDC_NAME: text.describe("The provider's name on the sign-in screen (its host)"),
  BKP_GRPC_PORT: port(65534).default(8421).describe("The agents' port (8421); folder storage takes the next"),
  BKP_PUBLIC_HOST: hostField
    .default('localhost')
    .describe('The name that agents dial (localhost, which keeps their ports on loopback)'),
  BKP_COORDINATOR_ADDRESSES: addresses
    .default([])
    .describe('Each host:port that agents may dial, separated by commas (the public host and the gRPC port)'),
  BKP_MONGO_URL: z
    .string()
    .regex(/^mongodb(\+srv)?:\/\//, 'must start with mongodb:// or mongodb+srv://')
    .optional()
    .describe('A MongoDB replica set (unset: a private mongod)'),
  BKP_MONGOD: text.describe('The program for the private mongod (from PATH, else installed)'),
  BKP_STORAGE_URL: text.describe('A folder, or s3://bucket/prefix (storage in the state folder)'),
  BKP_MINIO_ADMIN_URL: server.optional().describe('Where MinIO gives free space (the S3 endpoint)'),
  BKP_SEAWEEDFS_VOLUME_URLS: list
    .pipe(z.array(server))
    .default([])
    .describe("SeaweedFS's volume servers, which give free space, separated by commas"),
  BKP_MASTER_KEY: text.describe('The key to every backup (made at first start, as master.key)'),
  BKP_MASTER_KEY_FILE: text.describe('A file that holds the master key'),
  BKP_ADMIN_TOKEN: z
    .string()
    .regex(/^[!-~]+$/, 'must be printable ASCII without spaces')
    .optional()
    .describe("The admin API's token (made at first start, as admin.token)"),
  BKP_SCHEDULER_TICK_SECONDS: seconds(0.05).default(30).describe('How often schedules are looked at (30)'),
  BKP_LEASE_SECONDS: seconds(1).default(300).describe('How long a job may go without progress (300)'),
  BKP_RETRY_SECONDS: seconds(0).default(10).describe("The wait before a failed job's first retry (10)"),
  BKP_STORAGE_RESERVE_BYTES: z.coerce
    .number()
    .int()
    .min(0)
    .optional()
    .describe('Free space that backups leave alone (5% of the storage, at most 5 GiB)'),
  BKP_THREAD_MEMORY_BYTES: z.coerce
    .number()
    .int()
    .min(2 ** 27)
    .optional()
    .describe("What one thread may hold for a repository (half of the machine's memory, from 2 to 8 GiB)"),
  BKP_LOCK_FLOOR_DAYS: z.coerce
    .number()
    .int()
    .min(0)
    .optional()
    .describe("lock_floor_days' first value (14); 0 accepts a bucket without object lock"),
  BKP_MAX_LOCK_FLOOR_DAYS: z.coerce
    .number()
    .int()
    .min(0)
    .max(36_500)
    .default(90)
    .describe('The most that lock_floor_days can be set to (90)'),
  BKP_LOG_LEVEL: z
    .enum(['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'])
    .optional()
    .describe('debug, info, warn, error or silent (info)'),
});

type Variables = z.output<typeof variables>;

export interface TlsFiles {
  certFile: string;
  keyFile: string;
}

export interface SsoSettings {
  issuer: string;
  clientId: string;
  clientSecret: string | undefined;
  name: string;
}

export interface Settings {
  stateDir: string;
  http: { host: string; port: number; trustedProxies: string[]; tls: TlsFiles | undefined };
  /** The console's origin. */
  publicUrl: string;
  /** The admin API's address for commands on this machine. */
  localUrl: string;
  sso: SsoSettings | undefined;
  webhookNetworks: string[];
  agents: { publicHost: string; bindHost: string; port: number; addresses: [string, ...string[]] };
  mongoUrl: string | undefined;
  mongod: string | undefined;
  storageUrl: string;
  reserveBytes: number | undefined;
  threadMemoryBytes: number | undefined;
  firstLockFloorDays: number | undefined;
  storageAdmin: AdminAddresses;
  masterKey: string | undefined;
  masterKeyFile: string | undefined;
  adminToken: string | undefined;
  timing: Timing;
}

export function readSettings(environment: NodeJS.ProcessEnv): Settings {
  // Compose files and unit files often pass an unset variable on as an empty one.
  const parsed = variables.safeParse(Object.fromEntries(Object.entries(environment).filter(([, v]) => v)));
  if (!parsed.success) throw errors.settings_invalid(describeIssues(parsed.error));
  const env = parsed.data;
  if (env.BKP_MASTER_KEY && env.BKP_MASTER_KEY_FILE) {
    throw errors.settings_invalid('set BKP_MASTER_KEY or BKP_MASTER_KEY_FILE, not both');
  }
  // The port would stay on loopback, and no device would reach it.
  if (
    !environment.BKP_PUBLIC_HOST &&
    env.BKP_COORDINATOR_ADDRESSES.some((each) => !isLoopback(splitAddress(each).host))
  ) {
    throw errors.settings_invalid(
      'with BKP_COORDINATOR_ADDRESSES, also set BKP_PUBLIC_HOST to a name of this coordinator',
    );
  }

  const stateDir = resolve(env.BKP_STATE_DIR ?? envPaths('bkp-coordinator', { suffix: '' }).data);
  return {
    stateDir,
    ...addressesOf(env),
    sso: ssoOf(env),
    webhookNetworks: env.BKP_WEBHOOK_NETWORKS,
    agents: agentsOf(env),
    mongoUrl: env.BKP_MONGO_URL,
    mongod: env.BKP_MONGOD,
    storageUrl: env.BKP_STORAGE_URL ?? join(stateDir, 'storage'),
    reserveBytes: env.BKP_STORAGE_RESERVE_BYTES,
    threadMemoryBytes: env.BKP_THREAD_MEMORY_BYTES,
    firstLockFloorDays: env.BKP_LOCK_FLOOR_DAYS,
    storageAdmin: { minio: env.BKP_MINIO_ADMIN_URL, seaweedVolumes: env.BKP_SEAWEEDFS_VOLUME_URLS },
    masterKey: env.BKP_MASTER_KEY,
    masterKeyFile: env.BKP_MASTER_KEY_FILE,
    adminToken: env.BKP_ADMIN_TOKEN,
    timing: {
      schedulerTick: env.BKP_SCHEDULER_TICK_SECONDS * SECOND,
      lease: env.BKP_LEASE_SECONDS * SECOND,
      firstRetry: env.BKP_RETRY_SECONDS * SECOND,
      longestLockFloor: env.BKP_MAX_LOCK_FLOOR_DAYS * DAY,
    },
  };
}

function addressesOf(env: Variables): Pick<Settings, 'http' | 'publicUrl' | 'localUrl'> {
  const {
    BKP_HTTP_HOST: host,
    BKP_HTTP_PORT: port,
    BKP_TLS_CERT_FILE: certFile,
    BKP_TLS_KEY_FILE: keyFile,
  } = env;
  if (!certFile !== !keyFile)
    throw errors.settings_invalid('set both BKP_TLS_CERT_FILE and BKP_TLS_KEY_FILE');
  const tls = certFile && keyFile ? { certFile, keyFile } : undefined;
  const own = tls
    ? `https://${hostAndPort(env.BKP_PUBLIC_HOST, port)}`
    : `http://${hostAndPort({ '0.0.0.0': '127.0.0.1', '::': '::1' }[host] ?? host, port)}`;
  const publicUrl = env.BKP_PUBLIC_URL ?? URL.parse(own)?.origin ?? own;
  return {
    http: { host, port, trustedProxies: env.BKP_TRUSTED_PROXIES, tls },
    publicUrl,
    // A certificate holds for the public name only.
    localUrl: tls ? publicUrl : own,
  };
}

function agentsOf(env: Variables): Settings['agents'] {
  const { BKP_PUBLIC_HOST: publicHost, BKP_GRPC_PORT: port } = env;
  const [first = hostAndPort(publicHost, port), ...others] = env.BKP_COORDINATOR_ADDRESSES;
  return { publicHost, bindHost: bindHostFor(publicHost), port, addresses: [first, ...others] };
}

function ssoOf(env: Variables): SsoSettings | undefined {
  const { BKP_OIDC_ISSUER: issuer, BKP_OIDC_CLIENT_ID: clientId, BKP_OIDC_CLIENT_SECRET: clientSecret } = env;
  if (!issuer && !clientId && !clientSecret) return undefined;
  if (!issuer || !clientId) throw errors.settings_invalid('set both BKP_OIDC_ISSUER and BKP_OIDC_CLIENT_ID');
  return { issuer, clientId, clientSecret, name: env.BKP_OIDC_NAME ?? new URL(issuer).host };
}

function bindHostFor(publicHost: string): string {
  if (publicHost === 'localhost') return '127.0.0.1';
  if (isLoopback(publicHost)) return publicHost;
  return isIP(publicHost) === 6 ? '::' : '0.0.0.0';
}

export function isLoopback(name: string): boolean {
  return name === 'localhost' || name === '::1' || (isIP(name) === 4 && name.startsWith('127.'));
}

export function isLoopbackUrl({ hostname }: URL): boolean {
  return isLoopback(hostname.replace(/^\[(.*)\]$/, '$1'));
}

export function adminTokenPath(stateDir: string): string {
  return join(stateDir, 'admin.token');
}

export function hostAndPort(name: string, portNumber: number): string {
  return isIP(name) === 6 ? `[${name}]:${portNumber}` : `${name}:${portNumber}`;
}

/** One line per variable, for `--help`. */
export function describeSettings(): string {
  return Object.entries(variables.shape)
    .map(([name, schema]) => `  ${name.padEnd(28)}${schema.description}`)
    .join('\n');
}
