import { once } from 'node:events';
import { connect, type ClientHttp2Session, type IncomingHttpHeaders } from 'node:http2';
import { AgentMessage, Hello } from '../../shared/generated/bkp/v1/link.js';
import { PROTOCOL_VERSION } from '../../shared/protocol.js';
import type { ScriptedAgent } from './coordinator-client.js';
import { whenDone } from './lifetime.js';

export const LINK = '/bkp.v1.LinkService/Connect';
export const OPEN = '/bkp.v1.RepositoryService/Open';
export const ENROLL = '/bkp.v1.EnrollmentService/Enroll';

/** gRPC's framing of a message. */
export function framed(message: Uint8Array, { length = message.length, compressed = false } = {}) {
  const head = Buffer.of(Number(compressed), 0, 0, 0, 0);
  head.writeUInt32BE(length, 1);
  return Buffer.concat([head, message]);
}

export function linkMessage(body: AgentMessage['body']) {
  return framed(AgentMessage.encode({ body }).finish());
}

export const HELLO = linkMessage({
  $case: 'hello',
  hello: Hello.create({ protocolVersion: PROTOCOL_VERSION }),
});

/** Bare HTTP/2 to an agent's coordinator, for bytes that no gRPC client would send. */
export class RawConnection {
  readonly closed: Promise<unknown>;

  private constructor(private readonly session: ClientHttp2Session) {
    this.closed = new Promise((resolve) => session.on('error', () => undefined).on('close', resolve));
    whenDone(() => session.destroy());
  }

  static async open({ address, ca, identity }: Pick<ScriptedAgent, 'address' | 'ca' | 'identity'>) {
    const session = connect(`https://${address}`, { ca, ...identity, maxSessionMemory: 1000 });
    const connection = new RawConnection(session);
    // They come once the coordinator has taken the connection.
    await once(session, 'remoteSettings');
    return connection;
  }

  start(path: string, more: Record<string, string> = {}) {
    const headers = { ':method': 'POST', ':path': path, 'content-type': 'application/grpc', te: 'trailers' };
    const stream = this.session.request({ ...headers, ...more });
    stream.on('error', () => undefined).resume();
    const status = new Promise<{ code: number; details: string }>((resolve) => {
      const read = ({ 'grpc-status': code, 'grpc-message': details }: IncomingHttpHeaders) =>
        code !== undefined && resolve({ code: Number(code), details: decodeURI(String(details)) });
      stream.on('response', read).on('trailers', read);
    });
    return { stream, status, closed: new Promise((resolve) => stream.on('close', resolve)) };
  }

  call(path: string, bytes: Buffer, headers?: Record<string, string>) {
    const { stream, status } = this.start(path, headers);
    stream.end(bytes);
    return status;
  }
}
