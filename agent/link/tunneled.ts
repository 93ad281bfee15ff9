import { ChannelCredentials, type experimental } from '@grpc/grpc-js';
import { proxyErrors, type Proxy } from '../../shared/network/proxy.js';
import { openTunnel } from '../../shared/network/tunnel.js';

/**
 * `tls`, inside a tunnel, for a channel that dials a proxy. grpc-js has its own way through proxies,
 * but that reads only lower-case variables and drops the reason for a refusal.
 */
export class TunneledCredentials extends ChannelCredentials {
  /** Why there is no tunnel, until there is one. */
  failure: Error | undefined;

  constructor(
    private readonly tls: ChannelCredentials,
    private readonly proxy: Proxy,
    private readonly destination: string,
  ) {
    super();
    this.failure = proxyErrors.proxy_unavailable(proxy, destination, 'it cannot be reached');
  }

  override _isSecure(): boolean {
    return true;
  }

  override _equals(other: ChannelCredentials): boolean {
    return this === other;
  }

  override _createSecureConnector(
    ...settings: Parameters<ChannelCredentials['_createSecureConnector']>
  ): experimental.SecureConnector {
    const inner = this.tls._createSecureConnector(...settings);
    return {
      connect: async (socket) => {
        const tunnel = await openTunnel(this.proxy, this.destination, socket).catch((error: Error) => {
          throw (this.failure = error);
        });
        this.failure = undefined;
        return inner.connect(tunnel);
      },
      waitForReady: () => inner.waitForReady(),
      getCallCredentials: () => inner.getCallCredentials(),
      destroy: () => inner.destroy(),
    };
  }
}
