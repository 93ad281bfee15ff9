import { credentials, type ChannelCredentials, type ClientOptions } from '@grpc/grpc-js';
import { SECOND } from '../../shared/clock.js';
import { MAX_MESSAGE_BYTES } from '../../shared/protocol.js';
import type { Identity } from '../state/identity.js';

/** Whom to call and whom to trust. Before enrolment there is no key. */
export type Caller = Pick<Identity, 'coordinator' | 'ca_pem'> &
  Partial<Pick<Identity, 'key_pem' | 'certificate_pem'>>;

type Service<Client> = new (
  address: string,
  credentials: ChannelCredentials,
  options: ClientOptions,
) => Client;

const OPTIONS: ClientOptions = {
  'grpc.max_receive_message_length': MAX_MESSAGE_BYTES,
  'grpc.max_send_message_length': MAX_MESSAGE_BYTES,
  // Nothing else reveals a link that died in silence.
  'grpc.keepalive_time_ms': 60 * SECOND,
  'grpc.keepalive_timeout_ms': 20 * SECOND,
  // Our retry policy does the waiting; a channel that also waited would fail calls meanwhile.
  'grpc.initial_reconnect_backoff_ms': SECOND / 4,
  'grpc.max_reconnect_backoff_ms': 5 * SECOND,
  'grpc.use_local_subchannel_pool': 1,
  'grpc.enable_retries': 0,
  'grpc.enable_channelz': 0,
  'grpc.enable_http_proxy': 0,
  'grpc.service_config_disable_resolution': 1,
};

/** A client of one of the coordinator's services, on a connection of its own. Close it when done. */
export function dial<Client>(service: Service<Client>, caller: Caller): Client {
  const pem = (text: string | undefined): Buffer | null => (text === undefined ? null : Buffer.from(text));
  const tls = credentials.createSsl(pem(caller.ca_pem), pem(caller.key_pem), pem(caller.certificate_pem));
  return new service(`dns:${caller.coordinator}`, tls, OPTIONS);
}
