import { BlockList, isIP } from 'node:net';
import { unescape } from 'node:querystring';
import { catalogue, type BkpError } from '../coded-error.js';

export const proxyErrors = {
  ...catalogue(
    {
      // Without the value, which may hold a password.
      proxy_invalid: (variable: string) =>
        `${variable} must have the form http://host:port or http://user:password@host:port. ` +
        'Proxies that are reached by SOCKS or TLS are not supported.',
      proxy_refused: ({ name }: Proxy, destination: string, status: number) =>
        `The proxy ${name} refused a connection to ${destination} (HTTP ${status}). ` +
        (status === 403
          ? 'Have it allow that host and port, or name the host in NO_PROXY.'
          : 'Check the user and password in that variable.'),
    },
    { permanent: true },
  ),
  ...catalogue(
    {
      proxy_unavailable: ({ name }: Proxy, destination: string, cause: string) =>
        `The proxy ${name} gave no connection to ${destination}: ${cause}.`,
    },
    { permanent: false },
  ),
};

export interface Proxy {
  host: string;
  port: number;
  /** The credentials, if there are any. */
  headers: Record<string, string>;
  /** For messages. Holds no secret. */
  name: string;
}

type Scheme = 'http' | 'https';

const LOOPBACK = ['localhost', '127.0.0.0/8', '::1'];
/** Chromium's word for "loopback too". */
const PROXY_LOOPBACK = '<-loopback>';

/** The variable that names a proxy for this scheme, if one is set. */
export function proxyVariable(scheme: Scheme, env = process.env): string | undefined {
  return [`${scheme}_proxy`, `${scheme.toUpperCase()}_PROXY`].find((name) => env[name]?.trim());
}

/** The proxy to reach a destination through, by the rules of restic and other Go programs. */
export function proxyFor(scheme: Scheme, host: string, port: number, env = process.env): Proxy | undefined {
  const variable = proxyVariable(scheme, env);
  if (!variable) return undefined;
  const direct = (env.no_proxy || env.NO_PROXY || '').toLowerCase().split(/[\s,;]+/);
  if (!direct.includes(PROXY_LOOPBACK)) direct.push(...LOOPBACK);
  const name = bare(host.toLowerCase());
  if (direct.some((entry) => covers(entry, name, port))) return undefined;
  return parseProxy(variable, env[variable]!.trim());
}

/** What a proxy means by answering with `status` in place of the destination. */
export function proxyFailure(proxy: Proxy, destination: string, status: number): BkpError {
  // Some answer a wrong password with 401.
  return [401, 403, 407].includes(status)
    ? proxyErrors.proxy_refused(proxy, destination, status)
    : proxyErrors.proxy_unavailable(proxy, destination, `it answered HTTP ${status}`);
}

function covers(entry: string, host: string, port: number): boolean {
  const [, name = entry, onlyPort] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (onlyPort !== undefined && Number(onlyPort) !== port) return false;
  if (name === '*') return true;
  const [network = '', prefix] = bare(name).split('/');
  if (isIP(network)) return isIP(host) !== 0 && isInNetwork(host, network, prefix);
  const domain = network.replace(/^\*?\./, '');
  return domain !== '' && (host === domain || host.endsWith(`.${domain}`));
}

function isInNetwork(address: string, network: string, prefix: string | undefined): boolean {
  const familyOf = (ip: string): 'ipv4' | 'ipv6' => (isIP(ip) === 4 ? 'ipv4' : 'ipv6');
  const allBits = isIP(network) === 4 ? 32 : 128;
  if (prefix !== undefined && !(/^\d+$/.test(prefix) && Number(prefix) <= allBits)) return false;
  const list = new BlockList();
  list.addSubnet(network, Number(prefix ?? allBits), familyOf(network));
  return list.check(address, familyOf(address));
}

function parseProxy(variable: string, value: string): Proxy {
  // The credentials are cut off first, since people leave a password's "#", "/" or "@" unescaped.
  const [, scheme = 'http', credentials, place = ''] = /^(?:(\w+):\/\/)?(?:(.*)@)?([^@]*)$/.exec(value) ?? [];
  if (scheme.toLowerCase() !== 'http' || !URL.canParse(`http://${place}`))
    throw proxyErrors.proxy_invalid(variable);
  const url = new URL(`http://${place}`);
  const port = Number(url.port || 80);
  const headers: Proxy['headers'] = {};
  if (credentials) {
    const pair = unescape(credentials.includes(':') ? credentials : `${credentials}:`);
    headers['proxy-authorization'] = `Basic ${Buffer.from(pair).toString('base64')}`;
  }
  return { host: bare(url.hostname), port, headers, name: `${url.hostname}:${port} (${variable})` };
}

function bare(host: string): string {
  return host.replace(/^\[|\]$|\.$/g, '');
}
