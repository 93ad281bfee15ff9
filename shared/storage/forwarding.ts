import { proxyErrors, proxyFailure, proxyFor, type Proxy } from '../network/proxy.js';
import { BkpError, messageOf } from '../coded-error.js';

/** A plain HTTP request as a proxy takes it: with its whole URL, and not in a tunnel, which proxies keep for TLS. */
export class Forwarding {
  private constructor(
    private readonly proxy: Proxy,
    private readonly destination: string,
  ) {}

  /** Undefined for TLS, and where no proxy applies. */
  static to({ protocol, hostname, port, host }: URL): Forwarding | undefined {
    const proxy = protocol === 'http:' ? proxyFor('http', hostname, Number(port || 80)) : undefined;
    return proxy && new Forwarding(proxy, host);
  }

  request(
    path: string,
    headers: Record<string, string>,
  ): { hostname: string; port: number; path: string; headers: Record<string, string> } {
    const { proxy, destination } = this;
    return {
      hostname: proxy.host,
      port: proxy.port,
      path: `http://${destination}${path}`,
      headers: { host: destination, ...headers, ...proxy.headers },
    };
  }

  /** The failure, if this answer is the proxy's own. Every S3 server names the request that it answers. */
  failureIn(status: number, headers: object): BkpError | undefined {
    if (status < 400 || 'x-amz-request-id' in headers) return undefined;
    return proxyFailure(this.proxy, this.destination, status);
  }

  /** For a request that got no answer. */
  explain(error: unknown): BkpError {
    if (error instanceof BkpError) return error;
    return proxyErrors.proxy_unavailable(this.proxy, this.destination, messageOf(error));
  }
}
