import { isIP } from 'node:net';
import { checkServerIdentity } from 'node:tls';
import {
  Channel,
  connectivityState,
  credentials,
  experimental,
  type ChannelCredentials,
  type ChannelOptions,
  type ClientOptions,
} from '@grpc/grpc-js';
import { splitAddress } from '../../shared/address.js';
import { SECOND } from '../../shared/clock.js';
import { MAX_MESSAGE_BYTES } from '../../shared/protocol.js';
import type { Identity } from '../state/identity.js';
import type { Endpoint } from './endpoints.js';
import { TunneledCredentials } from './tunneled.js';

/** Whom to trust, and who we are. Before enrolment there is no key. */
export type Keys = Pick<Identity, 'ca_pem'> & Partial<Pick<Identity, 'key_pem' | 'certificate_pem'>>;

type Service<Client> = new (
  address: string,
  credentials: ChannelCredentials,
  options: ClientOptions,
) => Client;

const SCHEME = 'bkp';
const SOCKET_OPTION = 'bkp.socket';

const OPTIONS: ChannelOptions = {
  'grpc.max_receive_message_length': MAX_MESSAGE_BYTES,
  'grpc.max_send_message_length': MAX_MESSAGE_BYTES,
  'grpc.keepalive_timeout_ms': 10 * SECOND,
  'grpc.use_local_subchannel_pool': 1,
  'grpc.enable_retries': 0,
  'grpc.enable_channelz': 0,
  'grpc.enable_http_proxy': 0,
};

/**
 * Gives a channel the one socket address in its options. grpc-js hands that to `net.connect` as it is, with its
 * `signal`. Nothing else ends a handshake with a silent peer: grpc-js sets it no limit, even once the channel closes.
 */
class GivenSocket implements experimental.Resolver {
  constructor(
    _target: experimental.GrpcUri,
    private readonly listener: experimental.ResolverListener,
    private readonly options: ChannelOptions,
  ) {}

  private answered = false;

  static getDefaultAuthority({ path }: experimental.GrpcUri): string {
    return path;
  }

  updateResolution(): void {
    if (this.answered) return;
    this.answered = true;
    const addresses = [this.options[SOCKET_OPTION] as experimental.SubchannelAddress];
    process.nextTick(() => this.listener(experimental.statusOrFromValue([{ addresses }]), {}, null, ''));
  }

  destroy(): void {
    this.answered = false;
  }
}
experimental.registerResolver(SCHEME, GivenSocket);

/** One TLS connection to one endpoint, for any of the coordinator's services. */
export class Connection {
  private readonly closing = new AbortController();
  private readonly tls: ChannelCredentials;
  private readonly channel: Channel;

  /** It pings while a call is open, since nothing else reveals a link that died in silence. */
  constructor(
    readonly endpoint: Endpoint,
    keys: Keys,
    pingInterval: number,
  ) {
    const { host, port } = splitAddress(endpoint.address);
    const pem = (text: string | undefined): Buffer | null => (text === undefined ? null : Buffer.from(text));
    const tls = credentials.createSsl(pem(keys.ca_pem), pem(keys.key_pem), pem(keys.certificate_pem), {
      checkServerIdentity: (_, certificate) => checkServerIdentity(host, certificate),
    });
    const { proxy } = endpoint;
    const peer = proxy ?? { host: endpoint.ip ?? host, port };
    this.tls = proxy ? new TunneledCredentials(tls, proxy, endpoint.address) : tls;
    this.channel = new Channel(`${SCHEME}:${endpoint.address}`, this.tls, {
      ...OPTIONS,
      'grpc.keepalive_time_ms': pingInterval,
      [SOCKET_OPTION]: { host: peer.host, port: peer.port, signal: this.closing.signal },
      // TLS allows no IP address as the server's name, and grpc-js would send one.
      ...(isIP(host) !== 0 && { 'grpc.ssl_target_name_override': 'bkp.invalid' }),
    });
  }

  get closed(): boolean {
    return this.closing.signal.aborted;
  }

  /** Why the proxy gave no connection, which says more than the call that failed for it. */
  get proxyFailure(): Error | undefined {
    return this.tls instanceof TunneledCredentials ? this.tls.failure : undefined;
  }

  client<Client>(service: Service<Client>): Client {
    return new service(this.endpoint.address, this.tls, { channelOverride: this.channel });
  }

  /** For one that has answered. grpc-js would dial it again by itself, and a call would wait for that without limit. */
  closeWhenLost(): void {
    const state = this.channel.getConnectivityState(false);
    if (state !== connectivityState.READY && state !== connectivityState.IDLE) return this.close();
    this.channel.watchConnectivityState(state, Infinity, () => queueMicrotask(() => this.closeWhenLost()));
  }

  close(): void {
    if (this.closed) return;
    this.channel.close();
    this.closing.abort();
  }
}
